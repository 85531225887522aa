// An agent's kit: the folder of tools and skills that the host prepares and the runner reads.
import type { McpServer } from "./calls.ts";

/** Lists what is in the kit, so that the runner parses nothing else as it starts. Paths are relative to the kit. */
export const MANIFEST_FILE = "kit.json";

export interface KitManifest {
  toolFiles: string[];
  skills: { name: string; description: string; path: string }[];
}

export const TOOL_EXTENSIONS = /\.(py|[cm]?[jt]s)$/;

export type KitServer = McpServer & { disabledTools?: string[]; startupSeconds?: number };

/** Variables in `mcp.json` that the host leaves as they are, since only the runner knows their values. */
export const RUNNER_VARIABLES = /\$\{(workspaceFolder|userHome)\}/g;
