import { Readable } from "node:stream";

interface Outputs {
  stdout: Readable;
  stderr: Readable;
  push(name: "stdout" | "stderr", data: Buffer): void;
  end(): void;
}

/** A process's two outputs, which share one connection. It is paused while either of them is full. */
export function processOutputs(connection: { pause(): unknown; resume(): unknown }): Outputs {
  const full = new Set<Readable>();
  const output = (): Readable => {
    const release = (): void => {
      if (full.delete(stream) && full.size === 0) connection.resume();
    };
    const stream: Readable = new Readable({ highWaterMark: 256 * 1024, read: release }).on("close", release);
    return stream;
  };
  const streams = { stdout: output(), stderr: output() };
  return {
    ...streams,
    push(name, data) {
      const stream = streams[name];
      if (data.length === 0 || stream.destroyed || stream.push(data)) return;
      full.add(stream);
      connection.pause();
    },
    end() {
      for (const stream of Object.values(streams)) stream.push(null);
    },
  };
}
