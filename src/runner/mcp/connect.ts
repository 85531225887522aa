import type { Readable } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { abortable } from "../../lib/async.ts";
import { tailOf } from "../../lib/tail.ts";
import type { McpServer } from "../../protocol/calls.ts";
import { WORKSPACE } from "../../protocol/calls.ts";
import { RUNNER_VARIABLES } from "../../protocol/kit.ts";
import { requireFolder } from "../processes/job.ts";
import { killFamily } from "../processes/tree.ts";
import type { Workplace } from "../workplace.ts";

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
/** The caller's signal is the real limit. This only keeps the SDK's own, a minute, from coming first. */
const SDK_TIMEOUT_MS = 3_600_000;

export interface Connection {
  client: Client;
  /** The end of what a local server wrote to stderr, which usually says why it failed. */
  lastWords(): string;
  close(): void;
}

/** `onOpen` gets each connection before its handshake, so that one which fails can be explained and closed. */
export async function connect(
  server: McpServer,
  workplace: Workplace,
  signal: AbortSignal,
  onOpen: (connection: Connection) => void,
): Promise<void> {
  const handshake = async (
    transport: Transport,
    lastWords = (): string => "",
    kill = (): void => {},
  ): Promise<void> => {
    const client = new Client({ name: "containerized-strands-agents", version: "1" });
    const close = (): void => {
      kill();
      client.close().catch(() => {});
    };
    onOpen({ client, lastWords, close });
    await abortable(client.connect(transport, { timeout: SDK_TIMEOUT_MS }), signal);
  };

  if (server.transport === "stdio") {
    const places = { workspaceFolder: workplace.setup.workspace, userHome: workplace.resolve("~") };
    // A config that was written for a container also works under `csa run`, where the workspace is elsewhere.
    const relocate = (text: string) =>
      `${text}/`.startsWith(`${WORKSPACE}/`) ? places.workspaceFolder + text.slice(WORKSPACE.length) : text;
    const expand = (text: string) =>
      relocate(text).replace(RUNNER_VARIABLES, (_whole, name: keyof typeof places) => places[name]);
    const { cwd, env, mark } = workplace.launch("service", server.cwd && expand(server.cwd));
    requireFolder(cwd);
    const ownEnv = Object.fromEntries(Object.entries(server.env).map(([name, value]) => [name, expand(value)]));
    const transport = new StdioClientTransport({
      command: expand(server.command),
      args: server.args.map(expand),
      env: { ...env, ...ownEnv, [mark]: "1" },
      cwd,
      stderr: "pipe",
      maxBufferSize: MAX_MESSAGE_BYTES,
    });
    const printed = tailOf(transport.stderr as Readable, 8000);
    // Node.js and Java give the cause first, and their stack would push it out.
    const lastWords = (): string =>
      printed()
        .replace(/^[ \t]+at .*\n/gm, "")
        .slice(-500);
    return handshake(transport, lastWords, () => killFamily({ mark }));
  }

  const url = new URL(server.url);
  // `fetch` would refuse it too, with an error that quotes the password.
  if (url.username || url.password) throw new Error("Its url holds a login. Put that in an Authorization header");
  const options = { requestInit: { headers: server.headers } };
  if (server.transport !== "sse") {
    try {
      return await handshake(new StreamableHTTPClientTransport(url, options));
    } catch (error) {
      const mayBeSse = error instanceof StreamableHTTPError && [400, 404, 405].includes(error.code ?? 0);
      if (server.transport !== "auto" || !mayBeSse) throw error;
    }
  }
  return handshake(new SSEClientTransport(url, options));
}
