import { after } from "../lib/async.ts";

/** Counts the reasons for the host to stay, and says when it should go. */
export class Lifetime {
  /** Resolves with why the host is ending. */
  readonly over: Promise<string>;
  ending = false;
  private readonly reasons = new Set<unknown>();
  private readonly resolve: (why: string) => void;
  private timer?: NodeJS.Timeout;

  constructor(private readonly lingerMs: () => number) {
    ({ promise: this.over, resolve: this.resolve } = Promise.withResolvers<string>());
  }

  set(reason: unknown, holds: boolean): void {
    if (holds) this.reasons.add(reason);
    else this.reasons.delete(reason);
    clearTimeout(this.timer);
    if (this.reasons.size === 0) this.timer = after(this.lingerMs(), () => this.end("nothing is left to do"));
  }

  end(why: string): void {
    this.ending = true;
    this.resolve(why);
  }
}
