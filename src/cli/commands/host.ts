import type { Command } from "commander";
import type { OutputOf } from "../../host/operations/index.ts";
import { PACKAGE, packageFile } from "../../lib/package.ts";
import { call, client } from "../host.ts";
import { JSON_OPTION } from "../options.ts";
import { show } from "../terminal.ts";

export function hostCommands(program: Command): void {
  program
    .command("doctor")
    .description("check the engine, image and model credentials, and print the snippet for an MCP client")
    .option("--build", "build the agent image now if it is missing")
    .option(...JSON_OPTION)
    .action(async (options: { build?: boolean; json?: boolean }) => {
      const findings = await call("doctor", { build: options.build });
      const mcp_config = clientConfig();
      show({ ...findings, mcp_config }, options, () => describe(findings, mcp_config));
      if (!findings.ready) process.exitCode = 1;
    });

  program
    .command("host")
    .description("manage the background host, which starts by itself when needed")
    .command("stop")
    .description("stop the host and its agents' containers; unfinished work resumes with the next host")
    .option(...JSON_OPTION)
    .action(async (options: { json?: boolean }) => {
      const stopped = await client.stopHost();
      show({ stopped }, options, () => (stopped ? "The host has stopped." : "No host was running."));
    });
}

/** Desktop clients start servers with a bare PATH, so both paths are absolute. */
function clientConfig(): object {
  const { CONTAINERIZED_STRANDS_DATA_DIR, DOCKER_HOST, CONTAINERIZED_AGENTS_IMAGE, CONTAINERIZED_AGENTS_MODEL } =
    process.env;
  const env = { CONTAINERIZED_STRANDS_DATA_DIR, DOCKER_HOST, CONTAINERIZED_AGENTS_IMAGE, CONTAINERIZED_AGENTS_MODEL };
  return { mcpServers: { [PACKAGE.name]: { command: process.execPath, args: [packageFile("bin/server.js")], env } } };
}

function describe({ checks, data_dir }: OutputOf<"doctor">, config: object): string {
  return [
    ...checks.map(
      ({ name, passed, detail, guidance }) =>
        `${passed ? "ok  " : "FAIL"}  ${name}: ${detail}${guidance ? `\n      ${guidance}` : ""}`,
    ),
    `\nData is in ${data_dir}.`,
    "\nAdd this to your MCP client's config. A desktop client does not see your shell's variables, so put the model's key",
    'in "env", or in the settings file.\n',
    JSON.stringify(config, null, 2),
  ].join("\n");
}
