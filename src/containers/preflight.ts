import { statfs } from "node:fs/promises";
import type { DockerEngine } from "../engines/docker/docker-engine.ts";
import { messageOf } from "../lib/errors.ts";
import type { Result } from "./schema.ts";

type Check = NonNullable<Result["checks"]>[number];

const NEEDED_GIB = 2;

export async function preflight(findEngine: () => Promise<DockerEngine>): Promise<Result> {
  let engine: DockerEngine | undefined;
  try {
    engine = await findEngine();
    await engine.list();
  } catch (error) {
    const detail = messageOf(error);
    const denied = /permission denied/i.test(detail);
    const found = Boolean(engine) || denied || /nothing is listening|did not answer/.test(detail);
    const checks = [
      check("runtime", found, found ? "An engine is installed." : detail, "Install Docker or Podman."),
      check("daemon", denied, denied ? "Its socket is there." : detail, "Start Docker, or Podman's socket."),
      check("permissions", false, denied ? detail : "Not checked.", denied ? "Join the socket's group." : null),
    ];
    return { ready: false, runtime: engine?.kind ?? null, summary: `Not ready. ${detail}`, checks };
  }

  const { kind, endpoint, traits } = engine;
  const disk = await diskCheck(engine);
  const gpu = traits.runtimes.includes("nvidia");
  const checks = [
    check("runtime", true, `${kind} ${traits.version}`),
    check("daemon", true, `It answers at ${endpoint}.`),
    check("permissions", true, traits.rootless ? "The engine is rootless." : "This user may use the engine."),
    disk,
    check(
      "gpu",
      gpu,
      gpu ? "The NVIDIA runtime is there." : "The engine lists no NVIDIA runtime. Only gpu: true needs one.",
      "Install the NVIDIA Container Toolkit.",
    ),
  ];
  const summary = disk.passed ? `Ready, with ${kind} ${traits.version}.` : `Not ready. ${disk.detail}`;
  return { ready: disk.passed, runtime: kind, summary, checks };
}

async function diskCheck({ kind, traits }: DockerEngine): Promise<Check> {
  const stats = traits.local ? await statfs(traits.storageFolder).catch(() => undefined) : undefined;
  if (!stats) return check("disk", true, "Not measured: the engine's storage cannot be seen from here.");
  const free = (stats.bavail * stats.bsize) / 2 ** 30;
  const guidance = `Free some space. \`${kind} system df\` shows what takes it.`;
  return check("disk", free >= NEEDED_GIB, `${free.toFixed(1)} GiB are free for images.`, guidance);
}

function check(name: string, passed: boolean, detail: string, guidance: string | null = null): Check {
  return { name, passed, detail, guidance: passed ? null : guidance };
}
