import { Clock } from "lucide-react";
import { type ReactNode, useDeferredValue, useMemo, useRef } from "react";
import { toolResultsOf } from "../../../src/protocol/blocks.ts";
import type { Agent } from "../data/agents.ts";
import { Markdown } from "../ui/markdown.tsx";
import { More } from "../ui/more.tsx";
import { Loaded, Notice, Spinner } from "../ui/states.tsx";
import { Composer } from "./composer.tsx";
import { EntryView, UserMessage } from "./entry.tsx";
import type { Conversation } from "./state.ts";
import { useConversation } from "./use-conversation.ts";

export function ConversationTab({ agent }: { agent: Agent }): ReactNode {
  const { query, older } = useConversation(agent);
  const scroller = useRef<HTMLElement>(null);
  return (
    <>
      <section className="transcript" ref={scroller} aria-label="Conversation" tabIndex={0}>
        <div className="column">
          <Loaded query={query}>
            {(conversation) => (
              <>
                {older.error && <Notice tone="bad">{older.error.message}</Notice>}
                {conversation.hasOlder && (
                  <More key={conversation.entries[0]?.seq} onReach={() => older.isPending || older.mutate()}>
                    Show earlier messages
                  </More>
                )}
                <Entries entries={conversation.entries} processing={agent.processing} />
                <Underway agent={agent} conversation={conversation} />
              </>
            )}
          </Loaded>
        </div>
      </section>
      <Composer agent={agent} onSent={() => scroller.current?.scrollTo({ top: 0 })} />
    </>
  );
}

function Entries({ entries, processing }: Pick<Conversation, "entries"> & { processing: boolean }): ReactNode {
  return useMemo(() => {
    // A step's results follow it. Ids are matched within the step, since some models reuse them.
    const rows: { entry: (typeof entries)[number]; results: ReturnType<typeof toolResultsOf> }[] = [];
    for (const entry of entries) {
      if (entry.kind === "result")
        rows.findLast((row) => row.entry.kind === "step")?.results.push(...toolResultsOf(entry.content));
      else rows.push({ entry, results: [] });
    }
    return rows.map((row, index) => (
      <EntryView key={row.entry.seq} {...row} live={processing && index === rows.length - 1} />
    ));
  }, [entries, processing]);
}

function Underway({ agent, conversation }: { agent: Agent; conversation: Conversation }): ReactNode {
  const { entries, queued, retrying } = conversation;
  // Parsing may lag behind the stream, but never behind the entry that replaces the draft.
  const draft = useDeferredValue(conversation.draft);
  const inTurn = ["prompt", "step", "result", "note"].includes(entries.at(-1)?.kind ?? "");
  const waiting = queued.map(({ message_id, text }, index) => (
    <UserMessage key={message_id} text={text} pending={inTurn || index > 0}>
      <Clock /> {inTurn || index > 0 ? "Queued" : "Next"}
    </UserMessage>
  ));
  const doing = retrying
    ? `Trying the model again. ${retrying}`
    : agent.status === "starting"
      ? "Starting…"
      : "Working…";
  return (
    <>
      {!inTurn && waiting}
      {conversation.draft && draft && (
        <div className="said draft">
          <Markdown text={draft} />
        </div>
      )}
      {agent.processing && (
        <p className="activity" role="status">
          <Spinner /> <span>{agent.detail ?? doing}</span>
        </p>
      )}
      {inTurn && waiting}
    </>
  );
}
