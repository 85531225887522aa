import { Ban, Info } from "lucide-react";
import { memo, type ReactNode } from "react";
import type { Entry } from "../../../src/agents/schemas.ts";
import { textOf, toolUsesOf } from "../../../src/protocol/blocks.ts";
import type { ToolResult } from "../../../src/protocol/conversation.ts";
import { CopyButton } from "../ui/copy.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Notice } from "../ui/states.tsx";
import { ClockTime } from "../ui/time.tsx";
import { ToolCall } from "./tool-call.tsx";

interface Props {
  entry: Entry;
  /** Of a step's tool calls, so far. */
  results: ToolResult[];
  /** Whether the agent is still at this entry. */
  live: boolean;
}

export const EntryView = memo(
  function EntryView({ entry, results, live }: Props): ReactNode {
    const text = textOf(entry.content);
    const time = <ClockTime at={entry.created_at} />;
    switch (entry.kind) {
      case "prompt":
        return <UserMessage text={text}>{time}</UserMessage>;
      case "withdrawn":
        return (
          <UserMessage text={text} pending>
            <Ban /> Cancelled before it began
          </UserMessage>
        );
      case "notice":
      case "note":
        if (entry.kind === "notice" && entry.state === "failed") return <Notice tone="bad">{text}</Notice>;
        return (
          <p className="aside">
            {entry.kind === "note" ? <Info /> : <Ban />} <span>{text}</span>
          </p>
        );
      case "reply":
        return (
          <article className="said reply">
            <Markdown text={text} />
            <footer className="meta">
              {time} <CopyButton text={text} label="Copy the reply" />
            </footer>
          </article>
        );
      default:
        return (
          <>
            {text && (
              <div className="said">
                <Markdown text={text} />
              </div>
            )}
            {toolUsesOf(entry.content).map((use) => (
              <ToolCall
                key={use.toolUseId}
                use={use}
                result={results.find(({ toolUseId }) => toolUseId === use.toolUseId)}
                live={live}
              />
            ))}
          </>
        );
    }
  },
  (a, b) => a.entry === b.entry && a.results.length === b.results.length && a.live === b.live,
);

export function UserMessage(props: { text: string; pending?: boolean; children: ReactNode }): ReactNode {
  return (
    <article className={props.pending ? "asked pending" : "asked"}>
      <p>
        <span className="unseen">You: </span>
        {props.text}
      </p>
      <footer className="meta">{props.children}</footer>
    </article>
  );
}
