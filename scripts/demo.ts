// `npm start`: one task in a real container, through the real CLI, in a scratch data directory.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defaultModel } from "../src/gateway/models/choice.ts";
import { packageFile } from "../src/lib/package.ts";
import { loadCaller } from "../src/settings/load.ts";
import { startModelServer } from "../test/support/model-server/index.ts";

const TASK = "Write a Python script that prints the first ten primes, run it, and tell me where it ran.";

const PRIMES = `from itertools import count, islice
primes = (n for n in count(2) if all(n % d for d in range(2, n)))
print(*islice(primes, 10))`;

const SCRIPT = [
  { text: "I will write the script first.", command: `cat > primes.py <<'END'\n${PRIMES}\nEND` },
  { text: "Now I will run it.", command: "python3 primes.py" },
  { text: "And see where I am.", command: `echo "$PWD on $(. /etc/os-release; echo "$PRETTY_NAME")"` },
];

function play({ messages }) {
  const outputs = messages.flatMap(({ content }) =>
    content.flatMap(({ toolResult }) => toolResult?.content[0].text.trim() ?? []),
  );
  const { text, command } = SCRIPT[outputs.length] ?? {
    text: `The primes are ${outputs[1]}. It ran in a container, in ${outputs[2]}.`,
  };
  return { text, toolCalls: command ? [{ name: "shell", input: { command } }] : [], chunkDelayMs: 25 };
}

const dataDir = mkdtempSync(join(tmpdir(), "csa-demo-"));
const env = { ...process.env, CONTAINERIZED_STRANDS_DATA_DIR: dataDir };
const model = defaultModel(loadCaller(process.cwd(), env));
const scripted = model ? undefined : await startModelServer();
if (scripted) {
  scripted.respond(play);
  Object.assign(env, scripted.env());
  console.log("No model credentials were found, so a SCRIPTED model on loopback plays the model's part.");
  console.log(
    "The container, the agent loop and the commands are real. Set ANTHROPIC_API_KEY or another to use a real one.",
  );
} else {
  console.log(`The model is ${model}.`);
}

async function csa(args, stdio = "inherit") {
  const [code] = await once(spawn(process.execPath, [packageFile("bin/cli.js"), ...args], { env, stdio }), "exit");
  return code ?? 1;
}

// Ctrl-C ends the CLI, and this goes on to clean up.
process.on("SIGINT", () => {});
const task = (model && process.argv.slice(2).join(" ")) || TASK;
console.log(`\n> csa send demo --follow ${JSON.stringify(task)}\n`);
process.exitCode = await csa(["send", "demo", "--follow", "--", task]);

await csa(["delete", "demo", "--yes"], "ignore");
await csa(["host", "stop"], "ignore");
await scripted?.close();
rmSync(dataDir, { recursive: true, force: true });
if (process.exitCode === 0)
  console.log("\nThe demo agent is deleted. To make your own, install the package and run: csa doctor");
