import { finished } from "node:stream/promises";
import { within } from "../../lib/async.ts";
import { tailOf } from "../../lib/tail.ts";
import type { Api } from "./api.ts";
import { startProcess } from "./exec.ts";
import { exitReason, hasEnded, OUT_OF_MEMORY } from "./pod-state.ts";
import { byName } from "./pods.ts";

const COUNTERS = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];
const PATIENCE_MS = 5000;

/**
 * Some nodes kill only the largest process, which shows in the cgroup's counters and nowhere else. Others kill the whole
 * container, and its status says so a moment later.
 */
export async function ranOutOfMemory(api: Api, name: string): Promise<boolean> {
  const kills = await within(PATIENCE_MS, countKills(api, name)).catch(() => undefined);
  if (kills !== undefined) return kills > 0;
  const late = AbortSignal.timeout(PATIENCE_MS);
  try {
    for await (const { objects } of api.observe("pods", byName(name), late)) {
      const pod = objects.get(name);
      if (!pod || hasEnded(pod)) return pod !== undefined && exitReason(pod) === OUT_OF_MEMORY;
    }
  } catch (error) {
    if (!late.aborted) throw error;
  }
  return false;
}

async function countKills(api: Api, name: string): Promise<number | undefined> {
  const process = await startProcess(api, name, { command: ["grep", "-hs", "^oom_kill ", ...COUNTERS] });
  process.stderr.resume();
  const output = tailOf(process.stdout, 100);
  await finished(process.stdout);
  const [, count] = output().split(" ");
  return count ? Number(count) : undefined;
}
