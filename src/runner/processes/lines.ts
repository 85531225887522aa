// Messages between the runner and its own helpers: one JSON value a line.
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

export function sendLine(stream: Writable, message: object): void {
  stream.write(`${JSON.stringify(message)}\n`);
}

/** Returns a function that gives the next message, or nothing once the stream has ended. */
export function lineReader(input: Readable): <Message>() => Promise<Message | undefined> {
  const reader = createInterface({ input });
  const lines = reader[Symbol.asyncIterator]();
  input.on("error", () => {}).on("close", () => reader.close());
  return async () => {
    const line = await lines.next().catch(() => undefined);
    return line?.value && JSON.parse(line.value);
  };
}
