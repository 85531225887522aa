import { abortable } from "../lib/async.ts";

export interface Sleeper {
  /** Goes to sleep soon, and releases its slot. */
  makeRoom(): void;
}

/** Limits how many agents are awake. When it is reached, the longest idle make room and the rest wait in order. */
export class Slots {
  private readonly awake = new Set<Sleeper>();
  private readonly idle = new Set<Sleeper>();
  private readonly leaving = new Set<Sleeper>();
  private readonly waiting = new Map<Sleeper, { limit: number; admit(): void }>();

  /** Returns nothing if the agent has its slot already or at once. */
  take(agent: Sleeper, limit: number, signal: AbortSignal): Promise<void> | undefined {
    this.idle.delete(agent);
    this.leaving.delete(agent);
    const { promise, resolve } = Promise.withResolvers<void>();
    if (!this.awake.has(agent)) this.waiting.set(agent, { limit, admit: resolve });
    this.settle();
    return this.awake.has(agent) ? undefined : abortable(promise, signal).finally(() => this.waiting.delete(agent));
  }

  /** The agent has no work, so another may have its slot. */
  offer(agent: Sleeper): void {
    if (this.awake.has(agent) && !this.leaving.has(agent)) this.idle.add(agent);
    this.settle();
  }

  release(agent: Sleeper): void {
    for (const set of [this.awake, this.idle, this.leaving]) set.delete(agent);
    this.settle();
  }

  private settle(): void {
    for (const [agent, { limit, admit }] of this.waiting) {
      if (this.awake.size >= limit) break;
      this.waiting.delete(agent);
      this.awake.add(agent);
      admit();
    }
    for (const agent of this.idle) {
      if (this.leaving.size >= this.waiting.size) break;
      this.idle.delete(agent);
      this.leaving.add(agent);
      agent.makeRoom();
    }
  }
}
