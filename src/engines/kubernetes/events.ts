import { setTimeout as sleep } from "node:timers/promises";
import type { EngineEvent } from "../engine.ts";
import type { Api, Kind, Objects, Selector } from "./api.ts";
import { isRunning } from "./pod-state.ts";

const FIRST_RETRY_MS = 200;
const LAST_RETRY_MS = 10_000;

/** Turns the changes of Pods and claims into the engine's events. */
export function followEvents(
  api: Api,
  selector: Selector,
  listener: (event: EngineEvent) => void,
  signal: AbortSignal,
): void {
  const running = new Set<string>();
  void follow("pods", (name, pod) => {
    if (isRunning(pod) === running.has(name)) return;
    const stopped = running.delete(name);
    if (!stopped) running.add(name);
    listener({ type: stopped ? "stopped" : "started", name });
  });
  void follow("persistentvolumeclaims", (name, claim) => {
    if (!claim) listener({ type: "removed", name });
  });

  /** `see` hears of each object whenever it may have changed, and last of its absence. */
  async function follow<K extends Kind>(kind: K, see: (name: string, object?: Objects[K]) => void): Promise<void> {
    let known: ReadonlyMap<string, unknown> = new Map();
    let pause = 0;
    while (!signal.aborted) {
      try {
        for await (const { objects, changed } of api.observe(kind, selector, signal)) {
          if (pause > 0) listener({ type: "resync" });
          pause = 0;
          const names = changed ? [changed] : new Set([...known.keys(), ...objects.keys()]);
          known = objects;
          for (const name of names) see(name, objects.get(name));
        }
      } catch {
        pause = Math.min(2 * pause || FIRST_RETRY_MS, LAST_RETRY_MS);
        await sleep(pause, undefined, { signal, ref: false }).catch(() => {});
      }
    }
  }
}
