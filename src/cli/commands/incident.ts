import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Mode } from "../../incident/schema.ts";
import { messageOf, UserError } from "../../lib/errors.ts";
import { readText } from "../../lib/files.ts";
import { parse } from "../../lib/validation.ts";
import { JSON_OPTION } from "../options.ts";
import { note } from "../terminal.ts";

interface Options {
  mode: Mode;
  output?: string;
  report?: string;
  saveRecording?: string;
}

export function incidentCommands(program: Command): void {
  program
    .command("incident")
    .description("read cloud services within a scope, and print the results and their receipts as JSON")
    .argument("<input>", "a JSON file with the scope, and a plan or a question")
    .addOption(new Option("--mode <mode>", "where values come from").choices(["recording", "aws"]).default("recording"))
    .option("--output <file>", "also write the result to this file")
    .option("--report <file>", "write a self-contained HTML report")
    .option("--save-recording <file>", "write an input that replays this run offline")
    .addOption(new Option(...JSON_OPTION).hideHelp())
    .action(inspect);
}

/** Runs in this process: the reader keeps no state, so it needs no host. */
async function inspect(input: string, { mode, output, report, saveRecording }: Options): Promise<void> {
  checkDistinct([input, output, report, saveRecording].filter((file) => file !== undefined));
  const { providerFor, run } = await import("../../incident/run.ts");
  const { requestSchema } = await import("../../incident/schema.ts");
  const { parseJson } = await import("../../lib/json.ts");
  const { recorder } = await import("../../incident/recordings.ts");
  const { loadCaller } = await import("../../settings/load.ts");

  const json = parseJson(readText(input, "incident input"), `The incident input ${input}`);
  const request = parse(requestSchema, json, `incident input in ${input}`);
  const caller = loadCaller(process.cwd(), process.env);
  const provider = recorder(providerFor(mode, request, caller));
  const result = await run(request, provider, { caller });

  // Printed first, so that a file that cannot be written loses no receipt.
  process.stdout.write(toJson(result));
  if (output) save(output, toJson(result));
  if (report) save(report, await (await import("../../incident/report/page.ts")).renderReport(result));
  if (saveRecording && result.receipts.length > 0) save(saveRecording, toJson(provider.recording(request, result)));
  if (result.state === "failed") throw new UserError("unavailable", `${result.reason}`);
  if (result.reason) note(result.reason);
}

function checkDistinct(files: string[]): void {
  const identities = files.map((file) => {
    const stats = statSync(file, { throwIfNoEntry: false, bigint: true });
    return stats ? `${stats.dev} ${stats.ino}` : resolve(file);
  });
  const twice = files.find((_, index) => identities.indexOf(identities[index] ?? "") < index);
  if (twice) throw new UserError("invalid", `${twice} is named twice, and would be overwritten. Choose another file.`);
}

function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

function save(file: string, content: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    // Log lines may hold secrets.
    writeFileSync(file, content, { mode: 0o600 });
  } catch (cause) {
    throw new UserError("invalid", `Cannot write ${file}: ${messageOf(cause)}`, { cause });
  }
}
