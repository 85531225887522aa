import { cpSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../../lib/files.ts";
import type { McpServer } from "../../protocol/calls.ts";
import type { Caller } from "../../settings/caller.ts";
import { resolvePath } from "../../settings/locations.ts";

export interface Kit {
  revision: string;
  mcpServers: Record<string, McpServer>;
  env: Record<string, string>;
  problems: string[];
}

export function planToolImport(paths: string[], caller: Caller): (agentDir: string) => void {
  const sources = paths.map((path) => resolvePath(path, caller.cwd, caller.env));
  return (agentDir) => {
    for (const source of sources) cpSync(source, join(agentDir, "tools", basename(source)), { recursive: true });
  };
}

export function readMcpInput(
  input: { mcp_config?: unknown; mcp_config_file?: string },
  caller: Caller,
): string | undefined {
  if (input.mcp_config_file) return readText(resolvePath(input.mcp_config_file, caller.cwd, caller.env), "MCP config");
  return typeof input.mcp_config === "string" ? input.mcp_config : JSON.stringify(input.mcp_config);
}

export function prepareKit({ target }: { agentDir: string; target: string; caller: Caller }): Kit {
  mkdirSync(target, { recursive: true });
  return { revision: "", mcpServers: {}, env: {}, problems: [] };
}
