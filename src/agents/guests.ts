import type { LimitFunction } from "p-limit";

export interface Stay<Result> {
  /** The agent's queue, which a turn holds for as long as it lasts. */
  inOrder: LimitFunction;
  /** Starts the container when no turn has. */
  wake(): Promise<void>;
  work(): Promise<Result>;
  /** Follows the last guest out. */
  leave(): void;
}

/** Work in an agent's container that is not a turn, such as running git. */
export class Guests {
  lastLeft = 0;
  private count = 0;
  private turnIsUp = false;
  private readonly atTheDoor = new Set<() => void>();

  get present(): boolean {
    return this.count > 0;
  }

  /** Enters beside the running turn, or else when the queue comes to it, whichever is first. */
  async visit<Result>({ inOrder, wake, work, leave }: Stay<Result>): Promise<Result> {
    const { promise: entered, resolve: enter, reject } = Promise.withResolvers<void>();
    this.count++;
    try {
      if (!this.turnIsUp) {
        this.atTheDoor.add(enter);
        inOrder(() => (this.atTheDoor.delete(enter) ? wake() : undefined)).then(enter, reject);
        await entered;
      }
      return await work();
    } finally {
      this.lastLeft = Date.now();
      if (--this.count === 0) leave();
    }
  }

  /** A turn has its container up. */
  open(): void {
    this.turnIsUp = true;
    for (const enter of this.atTheDoor) enter();
    this.atTheDoor.clear();
  }

  close(): void {
    this.turnIsUp = false;
  }
}
