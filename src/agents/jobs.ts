import { abortable, within } from "../lib/async.ts";
import type { Waiting } from "./runtime/sandbox.ts";

const KEEP_MS = 300_000;

interface Job {
  result: Promise<{ done: unknown }>;
  detail: string;
  listeners: Set<(detail: string) => void>;
  /** A caller was told to come back for it. */
  promised: boolean;
}

/** Slow work that outlives the call that began it. The same call, made again, joins it or collects its result. */
export class Jobs {
  private readonly jobs = new Map<string, Job>();
  private readonly closing = new AbortController();

  async run<Result>(
    key: string,
    work: (waiting: Waiting) => Promise<Result>,
    call: { ms: number; signal: AbortSignal; progress(detail: string): void },
  ): Promise<{ done: Result } | { detail: string }> {
    const job = this.jobs.get(key) ?? this.start(key, work);
    job.listeners.add(call.progress);
    let collected = true;
    try {
      const outcome = await within(call.ms, abortable(job.result, call.signal));
      collected = outcome !== undefined;
      job.promised ||= !collected;
      return (outcome as { done: Result } | undefined) ?? { detail: job.detail };
    } finally {
      job.listeners.delete(call.progress);
      if (collected && !call.signal.aborted) this.forget(key, job);
    }
  }

  /** Ends the running jobs, and waits while they clear up. */
  async close(): Promise<void> {
    this.closing.abort(new Error("The host stopped. Try again."));
    await Promise.allSettled(this.jobs.values().map(({ result }) => result));
  }

  private start(key: string, work: (waiting: Waiting) => Promise<unknown>): Job {
    const listeners: Job["listeners"] = new Set();
    const onDetail = (detail = "Working."): void => {
      job.detail = detail;
      for (const listener of listeners) listener(detail);
    };
    const result = Promise.resolve().then(async () => ({
      done: await work({ signal: this.closing.signal, onDetail }),
    }));
    const job: Job = { result, detail: "Working.", listeners, promised: false };
    const expire = (): unknown =>
      job.promised ? setTimeout(() => this.forget(key, job), KEEP_MS).unref() : this.forget(key, job);
    result.then(expire, expire);
    this.jobs.set(key, job);
    return job;
  }

  private forget(key: string, job: Job): void {
    if (this.jobs.get(key) === job) this.jobs.delete(key);
  }
}
