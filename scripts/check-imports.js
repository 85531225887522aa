// Imports point down the layers. Run from the package's root.
import { globSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** A folder may import those that come after it. */
const LAYERS = [
  "cli",
  "web",
  "mcp",
  "host",
  "agents",
  "incident",
  "containers",
  "gateway",
  "engines",
  "protocol",
  "settings",
  "lib",
];
/** The runner is bundled alone and runs where nothing is trusted. Nothing imports it. */
const RUNNER_MAY_IMPORT = ["runner", "protocol", "lib"];

function isAllowed(from, to) {
  if (from === "runner") return RUNNER_MAY_IMPORT.includes(to);
  return LAYERS.includes(from) && LAYERS.indexOf(to) >= LAYERS.indexOf(from);
}

const folderOf = (file) => relative("src", file).split(sep)[0];

for (const file of globSync("src/*/**/*.ts")) {
  for (const [, specifier] of readFileSync(file, "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]+)"/g)) {
    const [from, to] = [folderOf(file), folderOf(join(dirname(file), specifier))];
    if (isAllowed(from, to)) continue;
    console.error(`${file} imports ${specifier}, but ${from}/ may not import ${to}/.`);
    process.exitCode = 1;
  }
}
