import type { Client } from "../host/client.ts";

/** A reader this far behind is cut off. It connects again, and catches up from the journal. */
const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
/** Proxies close a connection that is silent for a minute. */
const HEARTBEAT_MS = 20_000;

/** The host's events as server-sent events, one JSON object each. */
export function eventStream(client: Pick<Client, "subscribe">): Response {
  const over = new AbortController();
  let heartbeat: NodeJS.Timeout;
  const end = (): void => {
    over.abort();
    clearInterval(heartbeat);
  };
  const body = new ReadableStream<Uint8Array>(
    {
      start(controller) {
        const send = (text: string): void => {
          if (over.signal.aborted) return;
          controller.enqueue(Buffer.from(text));
          if ((controller.desiredSize ?? 0) > 0) return;
          end();
          controller.close();
        };
        send("retry: 1000\n\n");
        heartbeat = setInterval(() => send(":\n\n"), HEARTBEAT_MS).unref();
        void client.subscribe("all", (event) => send(`data: ${JSON.stringify(event)}\n\n`), over.signal);
      },
      cancel: end,
    },
    new ByteLengthQueuingStrategy({ highWaterMark: MAX_UNSENT_BYTES }),
  );
  return new Response(body, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
}
