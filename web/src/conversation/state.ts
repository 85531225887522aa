// What the page knows of a conversation, and how each event changes it. Hearing an event twice changes nothing.
import type { Entry } from "../../../src/agents/schemas.ts";
import type { ClientEvent } from "../../../src/host/client.ts";
import type { OutputOf } from "../../../src/host/operations/index.ts";

export interface Conversation {
  agentId: string;
  /** With no gaps. */
  entries: Entry[];
  hasOlder: boolean;
  queued: OutputOf<"get_messages">["queued"];
  draft: string;
  /** Why the model is being asked again. */
  retrying?: string;
}

export function applyEvent(known: Conversation, event: ClientEvent): Conversation {
  if (!("agent_id" in event) || event.agent_id !== known.agentId) return known;
  switch (event.type) {
    case "text": {
      const { offset, delta } = event;
      if (offset > known.draft.length) return known;
      const draft = known.draft.slice(0, offset) + delta + known.draft.slice(offset + delta.length);
      return { ...known, draft, retrying: undefined };
    }
    case "retry":
      return { ...known, draft: "", retrying: event.reason };
    case "entry": {
      const { entry } = event;
      const isNext = entry.seq === (known.entries.at(-1)?.seq ?? 0) + 1;
      return {
        ...known,
        entries: isNext ? [...known.entries, entry] : known.entries,
        queued: known.queued.filter(({ message_id }) => message_id !== entry.message_id),
        draft: "",
        retrying: undefined,
      };
    }
    default:
      return known;
  }
}

/** Joins two runs of entries that touch or overlap. An entry that is already shown stays the same object. */
export function joined(shown: Entry[], more: Entry[]): Entry[] {
  const [first = Number.POSITIVE_INFINITY, last = first] = [shown[0]?.seq, shown.at(-1)?.seq];
  return [...more.filter(({ seq }) => seq < first), ...shown, ...more.filter(({ seq }) => seq > last)];
}
