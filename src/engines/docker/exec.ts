import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import type { ContainerProcess, ExecOptions } from "../engine.ts";
import { processOutputs } from "../outputs.ts";
import { environmentList } from "./container-config.ts";

const HEADER_BYTES = 8;
const STDERR = 2;

export async function startProcess(container: Docker.Container, options: ExecOptions): Promise<ContainerProcess> {
  const exec = await container.exec({
    Cmd: options.command,
    User: options.user,
    Env: environmentList(options.env),
    WorkingDir: options.cwd,
    AttachStdin: true,
    AttachStdout: true,
    AttachStderr: true,
  });
  const socket = await exec.start({ hijack: true, stdin: true });
  return { stdin: socket, ...demultiplex(socket), exitCode: () => exitCode(exec), close: () => socket.destroy() };
}

/** Splits the engine's frames into two streams. Dockerode's own splitter has no backpressure and copies each byte. */
export function demultiplex(socket: Readable): { stdout: Readable; stderr: Readable } {
  const { stdout, stderr, push, end } = processOutputs(socket);
  const header = Buffer.alloc(HEADER_BYTES);
  let headerFilled = 0;
  let remaining = 0;
  socket.on("data", (chunk: Buffer) => {
    for (let offset = 0; offset < chunk.length; ) {
      if (remaining === 0) {
        const copied = chunk.copy(header, headerFilled, offset);
        offset += copied;
        headerFilled = (headerFilled + copied) % HEADER_BYTES;
        if (headerFilled === 0) remaining = header.readUInt32BE(4);
        continue;
      }
      const piece = chunk.subarray(offset, offset + remaining);
      offset += piece.length;
      remaining -= piece.length;
      push(header[0] === STDERR ? "stderr" : "stdout", piece);
    }
  });
  // A broken connection closes too, and `exitCode` tells the two endings apart.
  socket.on("error", () => {});
  socket.on("end", () => socket.destroy());
  socket.on("close", end);
  return { stdout, stderr };
}

async function exitCode(exec: Docker.Exec): Promise<number | undefined> {
  // The engine may close the stream a moment before it records the exit.
  for (let wait = 2; wait < 2000; wait *= 2) {
    const state = await exec.inspect().catch(() => undefined);
    if (!state) break;
    if (!state.Running && state.ExitCode !== null) return state.ExitCode;
    await sleep(wait);
  }
  return undefined;
}
