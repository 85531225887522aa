// The stream of events that keeps the page current.
import type { ClientEvent } from "../../../src/host/client.ts";
import { apiUrl, queries, request } from "./api.ts";
import { pageVisible, store } from "./store.ts";

const RETRY_MS = 2000;
const FIRST_CONNECTION_MS = 500;

export const connection = store<"connecting" | "live" | "lost" | "host stopped">("connecting");

const listeners = new Set<(event: ClientEvent) => void>();
const firstConnection = Promise.withResolvers<void>();

export function onEvent(listener: (event: ClientEvent) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Loads a value and applies the events that came meanwhile, which it may or may not already reflect. */
export async function loadLive<Value>(
  load: () => Promise<Value>,
  apply: (value: Value, event: ClientEvent) => Value,
): Promise<Value> {
  await firstConnection.promise;
  const meanwhile: ClientEvent[] = [];
  const value = await load().finally(onEvent((event) => meanwhile.push(event)));
  return meanwhile.reduce(apply, value);
}

/**
 * Listens until the returned function is called. A browser opens only six connections to a server, so of the tabs that
 * are hidden just one listens, to keep the count in its title right.
 */
export function goLive(): () => void {
  const over = new AbortController();
  let source: EventSource | undefined;
  let hasLock = false;

  function update(): void {
    if (!over.signal.aborted && (pageVisible.get() || hasLock)) source ??= open();
    else close();
  }

  function close(): void {
    source?.close();
    source = undefined;
  }

  function open(): EventSource {
    const opened = new EventSource(apiUrl("events"));
    opened.onmessage = ({ data }) => hear(JSON.parse(data));
    opened.onerror = () => {
      connection.set("lost");
      if (opened.readyState !== EventSource.CLOSED) return;
      // A browser gives up after a refusal and does not say why. An ordinary request finds out if it was signed out.
      close();
      request("openapi.json").catch(() => {});
      setTimeout(update, RETRY_MS);
    };
    return opened;
  }

  navigator.locks?.request("csa.events", async () => {
    if (over.signal.aborted) return;
    hasLock = true;
    update();
    await new Promise((resolve) => over.signal.addEventListener("abort", resolve));
  });
  const unsubscribe = pageVisible.subscribe(update);
  setTimeout(firstConnection.resolve, FIRST_CONNECTION_MS);
  update();
  return () => {
    over.abort();
    unsubscribe();
    close();
  };
}

function hear(event: ClientEvent): void {
  if (event.type === "goodbye") connection.set("host stopped");
  if (event.type === "connected") {
    connection.set("live");
    firstConnection.resolve();
    // Whatever happened in the break went unheard.
    void queries.invalidateQueries({ predicate: ({ meta, state }) => !meta?.onDemand || state.error !== null });
  }
  for (const listener of listeners) listener(event);
}
