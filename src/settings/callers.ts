import { abortable } from "../lib/async.ts";
import { stampOf } from "../lib/files.ts";
import type { Caller } from "./caller.ts";
import { loadCaller } from "./load.ts";
import { type Env, settingsFile } from "./locations.ts";

const REMEMBERED = 32;

/** The front ends that the host has heard from lately. Their keys are here and nowhere else. */
export class Callers {
  private readonly known = new Map<string, { stamp: string; caller: Caller }>();
  private arrival = Promise.withResolvers<void>();

  /** The same front end gets the same object, until its settings file changes. */
  hear(cwd: string, env: Env): Caller {
    const key = JSON.stringify([cwd, env]);
    const stamp = stampOf(settingsFile(env));
    const before = this.known.get(key);
    this.known.delete(key);
    const caller = before?.stamp === stamp ? before.caller : loadCaller(cwd, env);
    this.known.set(key, { stamp, caller });
    if (this.known.size > REMEMBERED) this.known.delete(this.known.keys().next().value as string);
    if (caller !== before?.caller) {
      this.arrival.resolve();
      this.arrival = Promise.withResolvers();
    }
    return caller;
  }

  /** Most recent first. */
  recent(): Caller[] {
    return Array.from(this.known.values(), ({ caller }) => caller).reverse();
  }

  nextArrival(signal: AbortSignal): Promise<void> {
    return abortable(this.arrival.promise, signal);
  }
}
