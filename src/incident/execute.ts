// Runs a valid plan within its budgets. Every call to the provider is one attempt in one receipt.
import { createHash } from "node:crypto";
import { abortable, after } from "../lib/async.ts";
import { messageOf } from "../lib/errors.ts";
import type { Provider } from "./provider.ts";
import type { Action, Attempt, Bounds, IncidentResult, ReadOperation } from "./schema.ts";
import type { ValidPlan } from "./validate.ts";

export interface Limits {
  /** Ends the run as `failed`, with the receipts so far. */
  signal?: AbortSignal;
  /** For each attempt. Default: 10 seconds. */
  timeoutMs?: number;
}

/** How `max_chars` is shared among a plan's steps. */
const WEIGHTS: Record<ReadOperation, number> = { "inventory.list": 6, "metrics.read": 3, "logs.read": 11 };

interface Read {
  log: Attempt[];
  /** The value. Missing when every attempt failed. */
  json?: string;
  cut: string[];
}

export function emptyResult({ mode }: Provider): IncidentResult {
  return { schema_version: 1, mode, state: "completed", characters: 0, results: [], receipts: [] };
}

export async function execute(
  { actions, steps }: ValidPlan,
  { max_steps, max_chars, retries }: Bounds,
  provider: Provider,
  limits: Limits,
): Promise<IncidentResult> {
  const result = emptyResult(provider);
  const stop = (state: IncidentResult["state"], reason: string) => ({ ...result, state, reason });
  const totalWeight = steps.reduce((sum, { action }) => sum + WEIGHTS[action.operation], 0);
  const cache = new Map<string, Read>();

  for (const { action, source } of steps) {
    if (limits.signal?.aborted) return stop("failed", messageOf(limits.signal.reason));
    const label = `${action.operation} on "${action.resource}"`;
    const room = Math.floor((max_chars * WEIGHTS[action.operation]) / totalWeight);
    const earlier = cache.get(label);
    const read = earlier ?? (await readWithRetries(provider, action, room, retries, limits));
    const { json, cut } = read;
    const log = earlier ? [] : read.log;
    result.receipts.push({
      number: result.receipts.length + 1,
      ...action,
      cached: earlier !== undefined,
      attempts: log.length,
      attempt_log: log,
      ...source,
      request_id: read.log.at(-1)?.request_ids.at(-1),
      sha256: json && createHash("sha256").update(json).digest("hex"),
      complete: json !== undefined && cut.length === 0,
      cut,
    });
    if (json === undefined) return stop("failed", `${label} failed. ${log.at(-1)?.error}`);
    cache.set(label, read);
    if (result.characters + json.length > max_chars) {
      const size = `${json.length} characters, and would pass max_chars (${max_chars})`;
      return stop("budget_exhausted", `The value of ${label} is left out: it has ${size}.`);
    }
    result.characters += json.length;
    result.results.push({ action, value: JSON.parse(json) });
  }
  if (steps.length === actions.length) return result;
  return stop("budget_exhausted", `The plan has ${actions.length} actions, and max_steps is ${max_steps}.`);
}

async function readWithRetries(
  provider: Provider,
  { operation, resource }: Action,
  room: number,
  retries: number,
  { signal: cancel, timeoutMs = 10_000 }: Limits,
): Promise<Read> {
  const log: Attempt[] = [];
  do {
    const started = performance.now();
    const ids: string[] = [];
    const note = (outcome: Attempt["outcome"], error?: string) =>
      log.push({ outcome, duration_ms: Math.round(performance.now() - started), request_ids: [...ids], error });
    try {
      const { value, cut = [] } = await attempt(timeoutMs, cancel, (signal) =>
        provider.read(operation, resource, { signal, room, onRequest: (id) => ids.push(id) }),
      );
      const json = JSON.stringify(value);
      if (json === undefined) throw new Error("The provider returned no value.");
      note("ok");
      return { log, json, cut };
    } catch (error) {
      const timedOut = error instanceof Error && error.name === "TimeoutError";
      note(cancel?.aborted ? "cancelled" : timedOut ? "timeout" : "error", messageOf(error));
    }
  } while (log.at(-1)?.outcome === "timeout" && log.length <= retries);
  return { log, cut: [] };
}

/** Stops waiting at the timeout, even for work that ignores its signal. */
async function attempt<T>(ms: number, cancel: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>) {
  const timeout = new AbortController();
  const signal = AbortSignal.any(cancel ? [cancel, timeout.signal] : [timeout.signal]);
  const timer = after(ms, () => timeout.abort(new DOMException(`No answer in ${ms / 1000} s.`, "TimeoutError")));
  try {
    return await abortable(Promise.resolve(work(signal)), signal);
  } finally {
    clearTimeout(timer);
  }
}
