import { CloudWatchLogsClient, FilterLogEventsCommand } from "@aws-sdk/client-cloudwatch-logs";
import { isoTime, type TimedEvent } from "../values.ts";
import { fitEvents, sizeOf } from "./fit.ts";
import { type AwsRead, noted } from "./request.ts";

const MAX_EVENTS = 20;
const MAX_PAGES = 10;
/** No page is asked for after this long, so that a slow scan returns what it has before the attempt times out. */
const SCAN_MS = 5000;

export const read: AwsRead = async ({ log_group = "", start, end }, context) => {
  const client = new CloudWatchLogsClient(context.configFor("CLOUDWATCH_LOGS"));
  const query = {
    // The console shows a group's ARN with `:*` after it, which this call refuses.
    ...(log_group.startsWith("arn:")
      ? { logGroupIdentifier: log_group.replace(/:\*$/, "") }
      : { logGroupName: log_group }),
    ...(start && end && { startTime: Date.parse(start), endTime: Date.parse(end) }),
  };
  const found: TimedEvent[] = [];
  const deadline = performance.now() + SCAN_MS;
  let nextToken: string | undefined;
  let pages = 0;
  // A page may be empty and still have a successor: only a missing token ends the scan.
  do {
    const command = new FilterLogEventsCommand({ ...query, limit: MAX_EVENTS - found.length, nextToken });
    const page = await noted(client.send(command, { abortSignal: context.signal }), context);
    for (const { timestamp = 0, message = "" } of page.events ?? []) {
      found.push({ time: isoTime(timestamp), message: message.trimEnd() });
    }
    nextToken = page.nextToken;
    pages++;
  } while (nextToken && found.length < MAX_EVENTS && pages < MAX_PAGES && performance.now() < deadline);

  const { events, cut } = fitEvents(found, context.room - sizeOf({ events: [] }), "the oldest");
  if (nextToken) {
    const stop = found.length < MAX_EVENTS ? `after ${pages} pages` : `at the oldest ${MAX_EVENTS} events`;
    cut.unshift(`The scan is incomplete: it stopped ${stop}. Use a narrower window to see later events.`);
  }
  return { value: { events }, cut };
};
