import type { Visit } from "../../gateway/egress/egress.ts";
import type { JournalDatabase } from "./database.ts";

const MAX_DESTINATIONS = 1000;

export interface Destination extends Visit {
  count: number;
  last_at: string;
}

/** Where the agent went or tried to go: one row a destination, and only the most recent ones. */
export class Visits {
  constructor(private readonly database: JournalDatabase) {}

  add(destinations: Iterable<Destination>): void {
    this.database.transaction(() => {
      for (const { host, port, allowed, reason = null, count, last_at } of destinations) {
        const sql = `INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                     SET reason = excluded.reason, count = count + excluded.count, last_at = excluded.last_at`;
        this.database.run(sql, host, port, Number(allowed), reason, count, last_at);
      }
      const stale = "SELECT host, port, allowed FROM visits ORDER BY last_at DESC LIMIT -1 OFFSET ?";
      this.database.run(`DELETE FROM visits WHERE (host, port, allowed) IN (${stale})`, MAX_DESTINATIONS);
    });
  }

  /** Most recent first. */
  all(): Destination[] {
    return this.database
      .all<Destination>("SELECT * FROM visits ORDER BY last_at DESC")
      .map((row) => ({ ...row, allowed: Boolean(row.allowed), reason: row.reason ?? undefined }));
  }
}
