// The shapes of live values. Recordings may hold anything, so the report draws only what matches these.
import * as z from "zod";

const time = z.iso.datetime({ offset: true });

export const eventsSchema = z.object({ events: z.array(z.object({ time, message: z.string() })) });

export const cpuSchema = z.object({
  /** The time of the first average. Each of the others is one period later, and null where there is no data. */
  start: time,
  period_seconds: z.int().min(1).max(1e10),
  average_cpu_percent: z.array(z.number().nullable()),
  /** The highest datapoint before any were merged. */
  peak: z.object({ time, percent: z.number() }),
});

export type TimedEvent = z.infer<typeof eventsSchema>["events"][number];
export type Cpu = z.infer<typeof cpuSchema>;

/** ISO 8601 in UTC, without milliseconds when they are zero. */
export function isoTime(time: Date | number): string {
  return new Date(time).toISOString().replace(".000Z", "Z");
}
