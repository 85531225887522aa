import type { Visit } from "../../gateway/egress/egress.ts";
import type { Destination } from "../journal/visits.ts";

const FLUSH_MS = 500;
const MAX_BUFFERED = 1000;
const MAX_PROMPT_REFUSALS = 100;

/** Gathers an agent's connections, so that a package install costs a few commits and not thousands. */
export class VisitLog {
  private buffered = new Map<string, Destination>();
  private readonly refusals = new Set<string | undefined>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly store: (destinations: Destination[]) => void) {}

  add(visit: Visit): void {
    const key = `${visit.allowed} ${visit.port} ${visit.host}`;
    const count = (this.buffered.get(key)?.count ?? 0) + 1;
    this.buffered.set(key, { ...visit, count, last_at: new Date().toISOString() });
    this.timer ??= setTimeout(() => this.flush(), FLUSH_MS);
    // A refusal is stored at once, so that the status has it by the time of the reply.
    const isNews = !visit.allowed && !this.refusals.has(visit.reason) && this.refusals.size < MAX_PROMPT_REFUSALS;
    if (isNews) this.refusals.add(visit.reason);
    if (isNews || this.buffered.size >= MAX_BUFFERED) this.flush();
  }

  flush(): void {
    const destinations = [...this.buffered.values()];
    clearTimeout(this.timer);
    this.timer = undefined;
    this.buffered = new Map();
    try {
      if (destinations.length > 0) this.store(destinations);
    } catch {
      // A journal that cannot be written fails the turn itself, with the cause.
    }
  }
}
