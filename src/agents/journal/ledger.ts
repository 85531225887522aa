import type { Usage } from "../../gateway/models/model.ts";
import type { JournalDatabase } from "./database.ts";
import type { Facts } from "./facts.ts";

const NO_USAGE: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  cost_usd: 0,
};

const TOKENS = "input_tokens + output_tokens + cache_read_tokens + cache_write_tokens";

export function tokensOf(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}

/** What each model call used. */
export class Ledger {
  constructor(
    private readonly database: JournalDatabase,
    private readonly facts: Facts,
  ) {}

  add(messageId: string, model: string, usage: Usage): void {
    const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd } = usage;
    const amounts = [input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd];
    const sql = "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    this.database.run(sql, new Date().toISOString(), messageId, model, ...amounts);
    const total = this.total();
    this.facts.set("usage", {
      input_tokens: total.input_tokens + input_tokens,
      output_tokens: total.output_tokens + output_tokens,
      cache_read_tokens: total.cache_read_tokens + cache_read_tokens,
      cache_write_tokens: total.cache_write_tokens + cache_write_tokens,
      cost_usd: total.cost_usd === null || cost_usd === null ? null : total.cost_usd + cost_usd,
    });
  }

  /** A fork has spent nothing yet. */
  clear(): void {
    this.database.run("DELETE FROM usage");
    this.facts.set("usage", NO_USAGE);
  }

  total(): Usage {
    return this.facts.get("usage") ?? NO_USAGE;
  }

  /** Every call, in at most `points` runs of consecutive calls. */
  series(points: number): { at: string; tokens: number; cost_usd: number | null }[] {
    return this.database.all(
      `SELECT max(created_at) AS at, sum(${TOKENS}) AS tokens,
              iif(count(cost_usd) = count(*), sum(cost_usd), NULL) AS cost_usd
       FROM usage GROUP BY (rowid - 1) / (SELECT max(rowid) / CAST(? AS INTEGER) + 1 FROM usage) ORDER BY at`,
      points,
    );
  }
}
