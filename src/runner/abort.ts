/** Stops waiting for work that may not heed the signal. The work gets `graceMs` to end by itself first. */
export function abortableAfter<Value>(work: Promise<Value>, signal: AbortSignal, graceMs: number): Promise<Value> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => setTimeout(() => reject(signal.reason), graceMs));
    work.then(resolve, reject).finally(stopListening);
  });
}

/** Calls back when the signal is aborted, or at once if it has been. Returns how to stop listening. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  if (signal.aborted) callback();
  else signal.addEventListener("abort", callback, { once: true });
  return () => signal.removeEventListener("abort", callback);
}

/** Runs `work`, and calls `stop` if it is cancelled or runs out of time. `stopped` then says which, as a sentence. */
export async function supervise<Value>(
  work: Promise<Value>,
  { seconds, signal, stop }: { seconds: number; signal: AbortSignal; stop(): void },
): Promise<{ value: Value; stopped?: string }> {
  let stopped: string | undefined;
  const stopFor = (reason: string) => () => {
    stopped ??= reason;
    stop();
  };
  const timer = Number.isFinite(seconds)
    ? setTimeout(stopFor(`Timed out after ${seconds} seconds.`), seconds * 1000)
    : undefined;
  const stopListening = onAbort(signal, stopFor("Cancelled."));
  try {
    return { value: await work, stopped };
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}
