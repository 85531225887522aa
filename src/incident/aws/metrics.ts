import { CloudWatchClient, GetMetricStatisticsCommand } from "@aws-sdk/client-cloudwatch";
import type { Reading } from "../provider.ts";
import { type Cpu, isoTime } from "../values.ts";
import { sizeOf } from "./fit.ts";
import { type AwsRead, noted, shortName } from "./request.ts";

const MAX_DATAPOINTS = 1440;
const FEWEST_MERGED = 12;
const DAY = 86_400_000;

interface Point {
  at: number;
  percent: number;
}

export const read: AwsRead = async ({ name, cluster, start = "", end = "" }, context) => {
  const period = periodFor(Date.parse(start), Date.parse(end));
  const client = new CloudWatchClient(context.configFor("CLOUDWATCH"));
  const command = new GetMetricStatisticsCommand({
    Namespace: "AWS/ECS",
    MetricName: "CPUUtilization",
    Dimensions: [
      { Name: "ClusterName", Value: shortName(cluster) },
      { Name: "ServiceName", Value: shortName(name) },
    ],
    StartTime: new Date(start),
    EndTime: new Date(end),
    Period: period,
    Statistics: ["Average"],
  });
  const reply = await noted(client.send(command, { abortSignal: context.signal }), context);
  const points = (reply.Datapoints ?? [])
    .flatMap(({ Timestamp, Average }) =>
      Timestamp && Average !== undefined ? { at: +Timestamp, percent: Average } : [],
    )
    .sort((a, b) => a.at - b.at);
  if (points.length > 0) return fitSeries(points, period, context.room);
  // CloudWatch answers a misspelt name just as it answers a service that ran no task.
  return { value: { average_cpu_percent: [], note: "No datapoints: no task ran, or the cluster or name is wrong." } };
};

/** The shortest period, in seconds, that CloudWatch answers for this window. */
function periodFor(start: number, end: number): number {
  // Older data is kept at a coarser grain. A period that is no multiple of it gets no datapoints, and no error.
  const age = Date.now() - start;
  const grain = age > 63 * DAY ? 3600 : age > 15 * DAY ? 300 : 60;
  const grains = Math.ceil(end / 1000 / grain) - Math.floor(start / 1000 / grain);
  return grain * Math.ceil(grains / MAX_DATAPOINTS);
}

function fitSeries(points: Point[], period: number, room: number): Reading {
  for (let width = period; ; width += period) {
    const value = series(points, width);
    if (sizeOf(value) > room && value.average_cpu_percent.length > FEWEST_MERGED) continue;
    const merged = `To fit max_chars, datapoints of ${period} s are averaged over ${width} s. The peak is not.`;
    return { value, cut: width > period ? [merged] : [] };
  }
}

function series(points: Point[], period: number): Cpu {
  const first = Math.min(...points.map(({ at }) => at));
  const buckets = Map.groupBy(points, ({ at }) => Math.floor((at - first) / 1000 / period));
  const peak = points.reduce((highest, point) => (point.percent > highest.percent ? point : highest));
  return {
    start: isoTime(first),
    period_seconds: period,
    average_cpu_percent: Array.from({ length: Math.max(...buckets.keys()) + 1 }, (_, index) => {
      const bucket = buckets.get(index);
      return bucket ? round(bucket.reduce((sum, { percent }) => sum + percent, 0) / bucket.length) : null;
    }),
    peak: { time: isoTime(peak.at), percent: round(peak.percent) },
  };
}

function round(percent: number): number {
  return Math.round(percent * 10) / 10;
}
