import { docker } from "../../test/support/docker.ts";

export const RUNS = 9;

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** The median time of `work`. `before` prepares each run, off the clock. */
export async function medianTime(work, { runs = RUNS, before } = {}) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    await before?.(run);
    times.push(await timed(() => work(run)));
  }
  return median(times);
}

/** The floors that targets are stated in: U is `docker run -d` and E is `docker exec`. */
export async function measureFloors(env, image) {
  const ids = [];
  try {
    const U = await medianTime(() => ids.push(docker(env, "run", "-d", image, "sleep", "infinity")));
    const E = await medianTime(() => docker(env, "exec", ids[0], "true"));
    return { U, E };
  } finally {
    docker(env, "rm", "-f", ...ids);
  }
}

/** A container's memory in MiB, as `docker stats` counts it. */
export function containerMemory(env, name) {
  const [, amount, unit] = /([\d.]+)(\w+)/.exec(docker(env, "stats", "--no-stream", "--format", "{{.MemUsage}}", name));
  return amount * { B: 2 ** -20, KiB: 2 ** -10, MiB: 1, GiB: 2 ** 10 }[unit];
}
