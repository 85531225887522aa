import type { Destination, Visit } from "../journal/visits.ts";

const FLUSH_MS = 500;
const MAX_BUFFERED = 1000;

/** Gathers an agent's connections, so that a package install costs a few commits and not thousands. */
export class VisitLog {
  private buffered = new Map<string, Destination>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly store: (destinations: Destination[]) => void) {}

  add(visit: Visit): void {
    const key = `${visit.allowed} ${visit.port} ${visit.host}`;
    const count = (this.buffered.get(key)?.count ?? 0) + 1;
    this.buffered.set(key, { ...visit, count, last_at: new Date().toISOString() });
    this.timer ??= setTimeout(() => this.flush(), FLUSH_MS);
    if (this.buffered.size >= MAX_BUFFERED) this.flush();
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
