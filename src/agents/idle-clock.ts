import { after } from "../lib/async.ts";
import type { Settings } from "../settings/schema.ts";

/** Times an agent that has no work: first its runner may exit, and later its container stops. */
export class IdleClock {
  private timers: NodeJS.Timeout[] = [];

  /** `rest` calls `again` if the runner had to stay. */
  start(settings: Settings, since: number, due: { rest(again: () => void): void; sleep(): void }): void {
    const restLater = (): void => {
      this.timers.push(after(settings.runner_idle_seconds * 1000, () => due.rest(restLater)));
    };
    restLater();
    this.timers.push(after(since + settings.idle_timeout * 60_000 - Date.now(), due.sleep));
  }

  stop(): void {
    for (const timer of this.timers.splice(0)) clearTimeout(timer);
  }
}
