const MAX_TIMER_MS = 2 ** 31 - 1;

/** Settles as `work` does, or rejects with the signal's reason as soon as it aborts. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** The result of `work` if it settles in time, and otherwise nothing. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>();
  const timer = after(ms, () => resolve(undefined));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** `setTimeout` for a delay that a user chose. Past 24 days, that one would fire at once. */
export function after(ms: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.max(0, Math.min(ms, MAX_TIMER_MS)));
}
