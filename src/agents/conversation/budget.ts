import type { Usage } from "../../gateway/models/model.ts";
import type { Spending } from "../journal/inbox.ts";
import { tokensOf } from "../journal/ledger.ts";

export class OverBudget extends Error {
  constructor(limit: string) {
    super(
      `This message reached its budget of ${limit}. Send another message to continue, with a larger budget if need be.`,
    );
  }
}

/** What one message has spent, over all the times that its turn has run. */
export class Budget {
  private readonly started = performance.now();
  private tokens: number;
  private cost: number;

  constructor(
    private readonly limits: Spending,
    private readonly before: Spending,
  ) {
    this.tokens = before.tokens;
    this.cost = before.cost_usd;
  }

  spend(usage: Usage): void {
    this.tokens += tokensOf(usage);
    this.cost += usage.cost_usd ?? 0;
  }

  spent(): Spending {
    const minutes = this.before.minutes + (performance.now() - this.started) / 60_000;
    return { tokens: this.tokens, cost_usd: this.cost, minutes };
  }

  /** A call's size is known only afterwards, so the last one may pass the limit. None starts beyond it. */
  checkBeforeCall(): void {
    if (this.tokens >= this.limits.tokens) throw new OverBudget(`${this.limits.tokens.toLocaleString("en")} tokens`);
    if (this.cost >= this.limits.cost_usd) throw new OverBudget(`$${this.limits.cost_usd}`);
  }

  msLeft(): number {
    return (this.limits.minutes - this.spent().minutes) * 60_000;
  }

  outOfTime(): OverBudget {
    return new OverBudget(`${this.limits.minutes} minutes`);
  }
}
