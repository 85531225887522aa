import type { Readable } from "node:stream";

/** Drains a stream, and gives its last `bytes` bytes as text whenever asked. */
export function tailOf(stream: Readable, bytes: number): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  stream.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    size += chunk.length;
    while (size - (chunks[0] as Buffer).length >= bytes) size -= (chunks.shift() as Buffer).length;
  });
  return () => Buffer.concat(chunks).subarray(-bytes).toString();
}
