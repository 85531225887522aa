import { basename, isAbsolute } from "node:path";
import { SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  PaginatedResultSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { abortable } from "../../lib/async.ts";
import { hasCode, messageOf } from "../../lib/errors.ts";
import type { KitServer } from "../../protocol/kit.ts";
import { onAbort } from "../abort.ts";
import { whyNotStarted } from "../processes/job.ts";
import { Attempts } from "../tools/attempts.ts";
import { uncheckedImage } from "../tools/images.ts";
import type { ToolSource } from "../tools/third-party.ts";
import { type AgentTool, DEFAULT_TIMEOUT_SECONDS, type Outcome } from "../tools/tool.ts";
import type { Workplace } from "../workplace.ts";
import { type Connection, connect } from "./connect.ts";

/** Time for `npx` or `uvx` to download a server. */
const STARTUP_SECONDS = 60;
/** A late server may go on starting, since an `npx` that is killed as it installs leaves its cache broken. */
const LATE_START_SECONDS = 600;
const MAX_TOOLS = 500;

/** One of the agent's MCP servers. If it dies, the next call to one of its tools starts it again. */
export class ServerLink implements ToolSource {
  tools: AgentTool[] = [];
  error?: string;
  readonly attempts = new Attempts();
  /** A local server that has been used may hold something, such as an open browser. */
  private wasUsed = false;
  private connection?: Connection;

  constructor(
    readonly name: string,
    private readonly server: KitServer,
    private readonly workplace: Workplace,
    private readonly onToolsChanged: () => void,
  ) {}

  /** A start that is under way counts, so that the runner stays for it. */
  get holdsState(): boolean {
    return this.wasUsed || this.attempts.running !== undefined;
  }

  /** Waits for as long as the server may take. A failure is left in `error`. */
  async start(cancelSignal?: AbortSignal): Promise<void> {
    const seconds = this.server.startupSeconds ?? STARTUP_SECONDS;
    const deadline = AbortSignal.timeout(seconds * 1000);
    const opening = this.attempts.run(() => this.open());
    await abortable(opening, cancelSignal ? AbortSignal.any([deadline, cancelSignal]) : deadline).catch(() => {
      if (!deadline.aborted) return;
      const late = `It did not start in ${seconds} seconds. If it starts later, its tools are added then`;
      this.error = explain(late, this.connection?.lastWords() ?? "");
    });
  }

  close(): void {
    const { connection } = this;
    this.connection = undefined;
    this.wasUsed = false;
    connection?.close();
  }

  private async open(): Promise<void> {
    const signal = AbortSignal.timeout(LATE_START_SECONDS * 1000);
    let lastWords = (): string => "";
    try {
      await connect(this.server, this.workplace, signal, (connection) => {
        lastWords = connection.lastWords;
        this.adopt(connection);
      });
      await this.listTools(signal);
      this.error = undefined;
      this.onToolsChanged();
    } catch (error) {
      this.error = explain(error, lastWords());
      this.close();
    }
  }

  private adopt(connection: Connection): void {
    this.close();
    this.connection = connection;
    const { client } = connection;
    const drop = (): unknown => this.connection === connection && this.close();
    client.onclose = drop;
    // An event stream that reconnects gets a new session, which has had no handshake.
    client.onerror = (error) => error instanceof SseError && drop();
    client.setNotificationHandler(ToolListChangedNotificationSchema, () =>
      this.listTools(AbortSignal.timeout(STARTUP_SECONDS * 1000)).then(this.onToolsChanged),
    );
  }

  /** The SDK's `listTools` refuses a whole list for one unusual schema, so the list is read loosely. */
  private async listTools(signal: AbortSignal): Promise<void> {
    const client = this.connection?.client;
    if (!client?.getServerCapabilities()?.tools) return;
    const listed: { name?: unknown; description?: unknown; inputSchema: Record<string, unknown> }[] = [];
    let cursor: string | undefined;
    do {
      // The SDK never stops listening to a signal, and would cancel a finished request when it fires.
      const page = await abortable(
        client.request({ method: "tools/list", params: { cursor } }, PaginatedResultSchema),
        signal,
      );
      listed.push(...(page.tools as typeof listed));
      if (listed.length > MAX_TOOLS) throw new Error(`It offers more than ${MAX_TOOLS} tools`);
      cursor = page.nextCursor;
    } while (cursor);
    this.tools = listed
      .map(({ name, description, inputSchema }) => ({
        name: String(name),
        description: String(description ?? ""),
        inputSchema,
      }))
      .filter(({ name }) => !this.server.disabledTools?.includes(name))
      .map((spec) => ({ spec, run: (input, { cancelSignal }) => this.call(spec.name, input, cancelSignal) }));
  }

  private async call(name: string, input: unknown, signal: AbortSignal, mayRetry = true): Promise<Outcome> {
    if (!this.connection || this.attempts.running) await this.start(signal);
    signal.throwIfAborted();
    const { connection } = this;
    if (!connection || this.attempts.running)
      throw new Error(`The MCP server ${this.name} stopped, and did not start again. ${this.error}`);
    this.wasUsed = this.server.transport === "stdio";
    const thisCall = new AbortController();
    const stopListening = onAbort(signal, () => thisCall.abort());
    try {
      const result = await connection.client.request(
        { method: "tools/call", params: { name, arguments: input as Record<string, unknown> } },
        CallToolResultSchema,
        {
          signal: thisCall.signal,
          timeout: DEFAULT_TIMEOUT_SECONDS * 1000,
          resetTimeoutOnProgress: true,
          onprogress() {},
        },
      );
      return outcomeOfMcp(result);
    } catch (error) {
      // A server that has forgotten the session has not run the call, so it is safe to send again.
      const lostSession = error instanceof StreamableHTTPError && [400, 404].includes(error.code ?? 0);
      if (lostSession) this.close();
      if (lostSession && mayRetry) return this.call(name, input, signal, false);
      throw new Error(explain(error, this.connection ? "" : connection.lastWords()));
    } finally {
      stopListening();
    }
  }
}

function explain(error: unknown, lastWords: string): string {
  const { cause, path = "" } = error as NodeJS.ErrnoException;
  const reason = hasCode(error, "ENOENT")
    ? `${path} is not installed where the agent runs${adviceFor(path)}`
    : [whyNotStarted(error), cause].filter(Boolean).map(messageOf).join(": ").replace(/\.$/, "");
  return lastWords.trim() ? `${reason}. It printed: ${lastWords.trim()}` : `${reason}.`;
}

function adviceFor(command: string): string {
  if (isAbsolute(command)) return `. If that path is on the user's machine, try "${basename(command)}" alone`;
  return command.includes(" ") ? '. "command" is the program alone, and its arguments go in "args"' : "";
}

function outcomeOfMcp({ content, structuredContent, isError }: CallToolResult): Outcome {
  const binary = (mimeType: string | undefined, data: string): Outcome["content"][number] =>
    mimeType?.startsWith("image/") ? uncheckedImage(data) : { text: `[${mimeType ?? "Binary"} content was left out.]` };
  const parts = content.map((part) => {
    if (part.type === "text") return { text: part.text };
    if (part.type === "resource_link") return { json: part };
    if (part.type !== "resource") return binary(part.mimeType, part.data);
    return "text" in part.resource ? { text: part.resource.text } : binary(part.resource.mimeType, part.resource.blob);
  });
  const onlyStructured = parts.length === 0 && structuredContent;
  return { status: isError ? "error" : "success", content: onlyStructured ? [{ json: structuredContent }] : parts };
}
