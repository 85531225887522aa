// A command in a Pod, over a WebSocket whose messages each start with their channel's number.
import { Writable } from "node:stream";
import type { V1Status } from "@kubernetes/client-node";
import WebSocket, { type ClientOptions } from "ws";
import { UserError } from "../../lib/errors.ts";
import type { ContainerProcess, ExecOptions } from "../engine.ts";
import { processOutputs } from "../outputs.ts";
import type { Api } from "./api.ts";
import { CONTAINER } from "./manifests.ts";

/** The first version that can close stdin alone. Kubernetes 1.30 and newer have it. */
const PROTOCOL = "v5.channel.k8s.io";
const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255] as const;
/** The server refuses messages of many megabytes. */
const MAX_MESSAGE_BYTES = 256 * 1024;
const HANDSHAKE_MS = 30_000;
const PING_MS = 20_000;
const MAX_UNANSWERED_PINGS = 3;

export async function startProcess(api: Api, pod: string, options: ExecOptions): Promise<ContainerProcess> {
  const action = `run a command in the Pod ${pod}`;
  const url = api.url(
    "pods",
    [pod, "exec"],
    [
      ["container", CONTAINER],
      ...["stdin", "stdout", "stderr"].map((stream): [string, string] => [stream, "true"]),
      ...commandLine(options).map((word): [string, string] => ["command", word]),
    ],
  );
  const credentials = (await api.credentials()) as ClientOptions;
  const socket = new WebSocket(url, PROTOCOL, {
    ...credentials,
    perMessageDeflate: false,
    handshakeTimeout: HANDSHAKE_MS,
  });
  return new Promise((resolve, reject) => {
    socket.on("open", () => resolve(processOn(socket)));
    socket.on("error", (cause) => reject(api.silence(action, cause)));
    socket.on("unexpected-response", async (_, response) => {
      // The usual cause is a Pod that has just ended, which starting it again will mend.
      const { code, message } = await api.refusal(action, response);
      reject(new UserError(response.statusCode === 400 ? "conflict" : code, message));
      socket.terminate();
    });
  });
}

/** The API has no field for a folder or for variables. */
function commandLine({ command, env = {}, cwd = "." }: ExecOptions): string[] {
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return ["/bin/sh", "-c", 'cd -- "$0" && exec env -- "$@"', cwd, ...assignments, ...command];
}

function processOn(socket: WebSocket): ContainerProcess {
  const outputs = processOutputs(socket);
  let status = "";
  socket.on("message", (message: Buffer) => {
    const [channel, data] = [message[0], message.subarray(1)];
    if (channel === STATUS) status += data;
    else if (channel === STDOUT || channel === STDERR) outputs.push(channel === STDOUT ? "stdout" : "stderr", data);
  });
  const stdin = new Writable({
    highWaterMark: MAX_MESSAGE_BYTES,
    // A send fails only on a closed connection, which the outputs report by ending.
    write(chunk: Buffer, _, done) {
      if (chunk.length === 0) done();
      for (let start = 0; start < chunk.length; start += MAX_MESSAGE_BYTES) {
        const end = start + MAX_MESSAGE_BYTES;
        socket.send(Buffer.concat([Buffer.of(STDIN), chunk.subarray(start, end)]), () => end >= chunk.length && done());
      }
    },
    final: (done) => socket.send(Buffer.of(CLOSE, STDIN), () => done()),
  });
  socket.on("close", () => {
    outputs.end();
    stdin.destroy();
  });
  keepAlive(socket);
  const { stdout, stderr } = outputs;
  return { stdin, stdout, stderr, exitCode: async () => exitCodeOf(status), close: () => socket.terminate() };
}

/** Load balancers drop quiet connections, and a laptop that slept is not told that its own are gone. */
function keepAlive(socket: WebSocket): void {
  let unanswered = 0;
  const answered = (): void => {
    unanswered = 0;
  };
  const timer = setInterval(() => {
    if (socket.isPaused) answered();
    if (unanswered++ >= MAX_UNANSWERED_PINGS) socket.terminate();
    else socket.ping(undefined, undefined, () => {});
  }, PING_MS).unref();
  socket.on("pong", answered).on("message", answered);
  socket.on("close", () => clearInterval(timer));
}

function exitCodeOf(json: string): number | undefined {
  if (!json) return undefined;
  const { status, details }: V1Status = JSON.parse(json);
  const code = details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  return status === "Success" ? 0 : code ? Number(code) : undefined;
}
