import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyEvent } from "../../web/src/conversation/state.ts";

const steps = fc.array(fc.oneof(fc.string({ minLength: 1 }), fc.constantFrom({ entry: true }, { retry: true })));

/** The host's events for some steps, and what `get_messages` would give before each and after the last. */
function history(played) {
  const states = [{ agentId: "a", entries: [], queued: [], draft: "" }];
  const events = played.map((step) => {
    const { entries, draft } = states.at(-1);
    const entry = { seq: entries.length + 1 };
    const isText = typeof step === "string";
    states.push({
      ...states[0],
      entries: step.entry ? [...entries, entry] : entries,
      draft: isText ? draft + step : "",
    });
    const event = isText
      ? { type: "text", delta: step, offset: draft.length }
      : { type: step.entry ? "entry" : "retry", entry };
    return { agent_id: "a", ...event };
  });
  return { events, states };
}

test("a page ends up exact, wherever in the stream it read, if it was listening by then", async () => {
  await fc.assert(
    fc.property(steps, fc.nat(), fc.nat(), (played, one, other) => {
      const { events, states } = history(played);
      const [listening, read] = [one % states.length, other % states.length].sort((a, b) => a - b);
      const { entries, draft } = events.slice(listening).reduce(applyEvent, states[read]);
      expect({ entries, draft }).toEqual({ entries: states.at(-1).entries, draft: states.at(-1).draft });
    }),
    { seed: 1, numRuns: 2000 },
  );
});
