import { textOf } from "../../protocol/blocks.ts";
import type { Block } from "../../protocol/conversation.ts";
import type { Entry } from "../schemas.ts";
import type { JournalDatabase } from "./database.ts";

export interface Page {
  /** 0 is all. */
  count: number;
  /** Leave out the entries that hold only tool calls and results. */
  spokenOnly?: boolean;
  /** With `after`, the first entries past it. Otherwise the last ones short of `before`. */
  after?: number;
  before?: number;
}

export interface Summary {
  /** The last entry that it stands for. */
  through: number;
  text: string;
}

type Row = Omit<Entry, "role" | "content"> & { content: string };

const SELECT = `SELECT seq, kind, message_id, state, entries.created_at, content
                FROM entries CROSS JOIN inbox ON inbox.id = message_id`;

/** The conversation. It is only ever appended to. */
export class Entries {
  constructor(private readonly database: JournalDatabase) {}

  append(messageId: string, kind: Entry["kind"], content: Block[], createdAt: string): number {
    const spoken = kind !== "note" && textOf(content) !== "";
    const sql = "INSERT INTO entries (message_id, kind, spoken, created_at, content) VALUES (?, ?, ?, ?, ?)";
    return this.database.run(sql, messageId, kind, Number(spoken), createdAt, JSON.stringify(content));
  }

  /** Oldest first. */
  page({ count, spokenOnly, after, before }: Page): Entry[] {
    // With a bare parameter as its limit, SQLite would plan the query again on every call.
    const order = after === undefined ? "DESC" : "ASC";
    const sql = `${SELECT} WHERE seq > ? AND seq < ? ${spokenOnly ? "AND spoken" : ""} ORDER BY seq ${order} LIMIT +?`;
    const rows = this.database.all<Row>(sql, after ?? 0, before ?? Number.MAX_SAFE_INTEGER, count || -1);
    return (after === undefined ? rows.reverse() : rows).map(toEntry);
  }

  /** A message's first or last entry of some kind, or of any. */
  of(messageId: string, end: "first" | "last", kind?: Entry["kind"]): Entry | undefined {
    const order = end === "first" ? "ASC" : "DESC";
    const sql = `${SELECT} WHERE message_id = ? AND kind = coalesce(?, kind) ORDER BY seq ${order} LIMIT 1`;
    const row = this.database.get<Row>(sql, messageId, kind ?? null);
    return row && toEntry(row);
  }

  summary(): Summary | undefined {
    return this.database.get("SELECT * FROM summaries ORDER BY through DESC LIMIT 1");
  }

  summarize({ through, text }: Summary): void {
    this.database.run("INSERT OR REPLACE INTO summaries VALUES (?, ?)", through, text);
  }
}

function toEntry({ content, ...row }: Row): Entry {
  const role = row.kind === "step" || row.kind === "reply" || row.kind === "notice" ? "assistant" : "user";
  return { role, content: JSON.parse(content), ...row };
}
