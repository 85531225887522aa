// The conversation as a user reads it.
import { clip } from "../lib/clip.ts";
import { textOf } from "../protocol/blocks.ts";
import type { Agent } from "./agent.ts";
import type { Page } from "./journal/entries.ts";
import type { Entry } from "./schemas.ts";

const QUEUED_SHOWN = 100;
const QUEUED_CHARACTERS = 2000;

function visible(entry: Entry, withTools: boolean): Entry {
  return {
    ...entry,
    content: entry.content.filter((block) => "text" in block || (withTools && !("reasoning" in block))),
  };
}

/** Reads a page and marks it read. */
export function readMessages(agent: Agent, page: Page): { messages: Entry[]; has_more: boolean } {
  const { count, after } = page;
  const found = agent.record.journal.entries.page({ ...page, count: count && count + 1 });
  const has_more = count > 0 && found.length > count;
  const messages = has_more ? (after === undefined ? found.slice(1) : found.slice(0, -1)) : found;
  markRead(agent, messages.at(-1));
  return { messages: messages.map((entry) => visible(entry, !page.spokenOnly)), has_more };
}

export function queuedMessages(agent: Agent): { message_id: string; text: string; created_at: string }[] {
  return agent.record.journal.inbox
    .queued(QUEUED_SHOWN)
    .map(({ id, text, created_at }) => ({ message_id: id, text: clip(text, QUEUED_CHARACTERS), created_at }));
}

/** What the last entry of a finished message says of how it ended. */
export function endingOf({ kind, role, content }: Entry): string {
  if (kind === "withdrawn") return "Cancelled before it began.";
  return role === "assistant" ? textOf(content) : "";
}

export function markRead(agent: Agent, upTo: Entry | undefined): void {
  try {
    if (upTo) agent.record.journal.markRead(upTo.seq);
  } catch {
    // A full disk must not keep anyone from reading.
  }
}
