import { clip } from "../../lib/clip.ts";
import type { TimedEvent } from "../values.ts";

/** A line shorter than this says too little, so events are dropped rather than clipped further. */
const SHORTEST_CLIP = 160;

export function sizeOf(value: unknown): number {
  return JSON.stringify(value).length;
}

/**
 * Fits events, given with the most wanted first, into `room` characters of JSON: by clipping long messages, and then
 * by dropping events. One always stays. Returns them in order of time.
 */
export function fitEvents(all: TimedEvent[], room: number, kept: string): { events: TimedEvent[]; cut: string[] } {
  const clipped = (count: number, length: number) =>
    all.slice(0, count).map(({ time, message }) => ({ time, message: clip(message, length) }));
  const count = largest(Math.min(1, all.length), all.length, (n) => sizeOf(clipped(n, SHORTEST_CLIP)) <= room);
  const length = largest(SHORTEST_CLIP, room, (n) => sizeOf(clipped(count, n)) <= room);
  const long = all.slice(0, count).filter(({ message }) => message.length > length).length;

  const cut = [];
  if (count < all.length) cut.push(`To fit max_chars, ${count} of ${all.length} events are kept: ${kept}.`);
  if (long > 0) cut.push(`To fit max_chars, messages are clipped at ${length} characters (${long} of ${count}).`);
  return { events: clipped(count, length).sort((a, b) => Date.parse(a.time) - Date.parse(b.time)), cut };
}

/** The largest number from `low` to `high` that fits, or `low` when none does. */
function largest(low: number, high: number, fits: (n: number) => boolean): number {
  if (low >= high) return low;
  const middle = Math.ceil((low + high) / 2);
  return fits(middle) ? largest(middle, high, fits) : largest(low, middle - 1, fits);
}
