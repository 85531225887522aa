import { UserError } from "../lib/errors.ts";
import { parse } from "../lib/validation.ts";
import { own, type Provider } from "./provider.ts";
import {
  type Bounds,
  type IncidentRequest,
  type IncidentResult,
  type ReadOperation,
  type RecordingNote,
  requestSchema,
} from "./schema.ts";

/** Answers from the input's `recordings`, with no network. */
export function recordingProvider(input: Pick<Bounds, "recordings" | "recording_notes">): Provider {
  const find = (operation: ReadOperation, resource: string) => ({
    value: own(input.recordings, resource)?.[operation],
    ...own(input.recording_notes, resource)?.[operation],
  });
  return {
    mode: "recording",
    locate(operation, resource) {
      const { value, error, region, window } = find(operation, resource);
      if (value !== undefined || error !== undefined) return { region, window };
      throw new UserError(
        "invalid",
        `There is no recording of ${operation} for "${resource}". Add it to "recordings", or use aws mode.`,
      );
    },
    async read(operation, resource) {
      const { value, cut, error } = find(operation, resource);
      if (error !== undefined) throw new Error(error);
      return { value, cut };
    },
  };
}

export interface Recorder extends Provider {
  /** An input that replays the run offline to the same results, with no model. */
  recording(payload: unknown, result: IncidentResult): IncidentRequest;
}

/** Wraps a provider for one run, keeping each value: also one that the size budget leaves out of the result. */
export function recorder(provider: Provider): Recorder {
  const recordings: NonNullable<Bounds["recordings"]> = Object.create(null);
  return {
    mode: provider.mode,
    locate: provider.locate?.bind(provider),
    async read(operation, resource, context) {
      const reading = await provider.read(operation, resource, context);
      // An attempt that answers after its timeout is in no result.
      context.signal.throwIfAborted();
      recordings[resource] = { ...recordings[resource], [operation]: reading.value };
      return reading;
    },
    recording(payload, result) {
      const { scope, max_steps, max_chars, retries, ...request } = parse(requestSchema, payload, "incident input");
      const notes: Record<string, Record<string, RecordingNote>> = Object.create(null);
      for (const { operation, resource, region, window, cut, attempt_log } of result.receipts) {
        const note = { region, window, cut, error: attempt_log.at(-1)?.error };
        notes[resource] = { ...notes[resource], [operation]: note };
      }
      // A run that stopped early has no recordings for its later steps.
      const reached = result.receipts.length;
      const plan = (result.plan ?? request.plan)?.slice(0, reached < max_steps ? reached : undefined);
      return { scope, plan, max_steps, max_chars, retries, recordings, recording_notes: notes };
    },
  };
}
