// `npm run bench [-- SUITE…]`. Each other file here is a suite: its default export takes `{report}`.
import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { docker } from "../test/support/docker.ts";
import { startWorld } from "../test/support/world.ts";
import { measureFloors } from "./support/measure.ts";

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(?!main\.)(.+)\.ts$/.exec(file)?.[1] ?? []);
const suites = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = suites.find((suite) => !all.includes(suite));
if (unknown) throw new Error(`There is no suite ${unknown}. There are: ${all.join(", ")}.`);

const world = await startWorld();
await world.client.call("doctor", { build: true });
const [{ tag }] = await world.engine.images.list();
const engine = `Docker ${docker(world.env, "version", "--format", "{{.Server.Version}}")}`;

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node.js ${process.version}, ${engine}`,
);

const round = (value) => (typeof value === "string" ? value : Number(value.toPrecision(3)).toLocaleString("en"));

/**
 * Prints a figure. `unit` is "U" or "E" for a time in ms whose target is a ratio to that floor, and otherwise the
 * figure's own. The target is `atMost` or `atLeast`, or there is none.
 */
function report(floors, work, value, unit, { atMost, atLeast } = {}) {
  const floor = floors[unit];
  const compared = value / (floor ?? 1);
  const figure = floor ? `${round(value)} ms (${round(compared)} ${unit})` : `${round(value)} ${unit}`;
  const met = atMost === undefined ? compared >= atLeast : compared <= atMost;
  const target = atMost ?? atLeast;
  const verdict = target === undefined ? "" : `${round(target)} ${unit}${met ? "" : ", MISSED"}`;
  console.log(`| ${work} | ${figure} | ${verdict} |`);
}

try {
  for (const suite of suites) {
    // A machine's speed drifts, so each suite gets floors of its own.
    const floors = await measureFloors(world.env, tag);
    console.log(`\n${suite}: U = ${round(floors.U)} ms (docker run -d), E = ${round(floors.E)} ms (docker exec)`);
    console.log("\n| Work | Measured | Target |\n|---|---|---|");
    await (await import(`./${suite}.ts`)).default({ report: report.bind(null, floors) });
  }
} finally {
  await world.close();
}
