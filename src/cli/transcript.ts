import type { Entry } from "../agents/schemas.ts";
import type { ClientEvent } from "../host/client.ts";
import { clip } from "../lib/clip.ts";
import { resultText, textOf } from "../protocol/blocks.ts";
import type { Block, ToolUse } from "../protocol/conversation.ts";
import { note, plain, print } from "./terminal.ts";

const RESULT_LINES = 12;

export function describeEntry({ role, kind, content }: Entry): string {
  const body = content.flatMap(describeBlock).join("\n");
  if (kind === "result") return body;
  const speaker = kind === "note" ? "host" : role === "user" ? "you" : "agent";
  return `[${speaker}${kind === "withdrawn" ? ", cancelled" : ""}] ${body}`;
}

/** Prints one message's turn as it happens. */
export class LiveTranscript {
  /** Whether it has printed how the turn ended. */
  ended = false;
  private streamed = "";
  private lastSeq = 0;
  /** After a break, streamed text may lack its start or be printed already, so it waits for its entry. */
  private muted = false;
  private readonly said = new Set<string>();

  /** `read` gives the stored entries after a `seq`, or with none the latest. */
  constructor(
    private readonly messageId: string,
    private readonly read: (after: number | undefined) => Promise<Entry[]>,
  ) {}

  async follow(events: AsyncIterable<ClientEvent[]>): Promise<void> {
    for await (const [event] of events) {
      await this.hear(event as ClientEvent);
      if (this.ended) return;
    }
  }

  async catchUp(): Promise<void> {
    this.muted = true;
    for (const entry of await this.read(this.lastSeq || undefined)) this.entry(entry);
  }

  private async hear(event: ClientEvent): Promise<void> {
    if (event.type === "connected") await this.catchUp();
    if (event.type === "agent") this.report([event.agent.detail, ...(event.agent.problems ?? [])]);
    if (event.type === "entry") {
      if (event.entry.seq >= this.lastSeq) this.muted = false;
      this.entry(event.entry);
    }
    if (!("message_id" in event) || event.message_id !== this.messageId || this.muted) return;
    if (event.type === "text") {
      this.streamed += event.delta;
      process.stdout.write(plain(event.delta));
    } else {
      this.endLine();
      note(`Retrying: ${event.reason}`);
    }
  }

  private entry({ seq, kind, message_id, content }: Entry): void {
    if (message_id !== this.messageId || seq <= this.lastSeq) return;
    this.lastSeq = seq;
    this.ended = kind === "reply" || kind === "notice" || kind === "withdrawn";
    const alreadyShown = this.streamed.trim() !== "" && this.streamed.trim() === textOf(content).trim();
    this.endLine();
    if (kind !== "step" && kind !== "result" && kind !== "reply") return;
    for (const block of content) if (!(alreadyShown && "text" in block)) describeBlock(block).forEach(print);
  }

  private report(lines: (string | undefined)[]): void {
    for (const line of lines) {
      if (line && !this.said.has(line)) note(line);
      if (line) this.said.add(line);
    }
  }

  private endLine(): void {
    if (this.streamed && !this.streamed.endsWith("\n")) print("");
    this.streamed = "";
  }
}

function describeBlock(block: Block): string[] {
  if ("text" in block) return [block.text];
  if ("toolUse" in block) return [describeCall(block.toolUse)];
  if (!("toolResult" in block)) return [];
  const lines = resultText(block.toolResult)
    .trimEnd()
    .split(/\r\n?|\n/);
  // The end stays, since it holds the exit code and usually the error.
  const surplus = lines.length - RESULT_LINES;
  if (surplus > 1) lines.splice(RESULT_LINES / 2, surplus, `(${surplus} more lines)`);
  return lines.map((line) => `  | ${clip(line, 200)}`);
}

function describeCall({ name, input }: ToolUse): string {
  const command = name === "shell" && (input as { command?: unknown } | null)?.command;
  return typeof command === "string" ? `$ ${command}` : `> ${name} ${clip(JSON.stringify(input ?? {}), 400)}`;
}
