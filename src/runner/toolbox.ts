// All of an agent's tools. What is not built in is loaded only if the agent has some, and kept while it is unchanged.
import { join } from "node:path";
import type { RunnerReport } from "../protocol/calls.ts";
import type { ToolSpec } from "../protocol/conversation.ts";
import type { ToolFiles } from "./custom/tool-files.ts";
import type { ServerLink } from "./mcp/server.ts";
import { editorTool } from "./tools/editor.ts";
import { fileReadTool } from "./tools/file-read.ts";
import { fileWriteTool } from "./tools/file-write.ts";
import { loadToolTool } from "./tools/load-tool.ts";
import { pythonReplTool } from "./tools/python-repl.ts";
import { shellTool } from "./tools/shell.ts";
import { adoptTools } from "./tools/third-party.ts";
import { type AgentTool, success } from "./tools/tool.ts";
import type { Workplace } from "./workplace.ts";

export class Toolbox {
  /** A new list whenever it changes. */
  tools: readonly AgentTool[] = [];
  private own: AgentTool[] = [];
  private readonly lasting: AgentTool[];
  private kit?: { key: string; files: ToolFiles };
  private servers = new Map<string, ServerLink>();
  private readonly loaded = new Map<string, ToolFiles>();

  constructor(
    private readonly workplace: Workplace,
    useAgent: AgentTool,
  ) {
    const fileTools = [fileReadTool, fileWriteTool, editorTool, pythonReplTool].map((make) => make(workplace));
    this.lasting = [...fileTools, useAgent, loadToolTool((path, signal) => this.load(path, signal))];
  }

  async configure(toolFiles: string[]): Promise<Omit<RunnerReport, "skills">> {
    const { workplace } = this;
    this.own = [shellTool(workplace), ...this.lasting, ...workplace.setup.hostTools.map((spec) => this.hostTool(spec))];
    await Promise.all([this.loadKit(toolFiles), this.startServers()]);
    this.refresh();
    const mcpServers = [...this.servers.values()].map(({ name, tools, error }) => ({
      name,
      tools: tools.length,
      error,
    }));
    const problems = [
      ...[...(this.kit?.files.failures ?? [])].map(([name, why]) => `The tool file ${name} did not load. ${why}`),
      ...mcpServers.flatMap(({ name, error }) => (error ? `The MCP server ${name} did not start. ${error}` : [])),
    ];
    return { tools: this.tools.map(({ spec }) => spec.name), mcpServers, problems };
  }

  /** The names of the tool files and servers that did not load. */
  unavailable(): string[] {
    const servers = [...this.servers.values()].filter(({ error, tools }) => error && tools.length === 0);
    return [...(this.kit?.files.failures.keys() ?? []), ...servers.map(({ name }) => name)];
  }

  holdsState(): boolean {
    return this.loaded.size > 0 || [...this.servers.values()].some((server) => server.holdsState);
  }

  private hostTool(spec: ToolSpec): AgentTool {
    return { spec, run: async (input) => success(await this.workplace.host.callTool({ name: spec.name, input })) };
  }

  private async loadKit(toolFiles: string[]): Promise<void> {
    const { setup, env } = this.workplace;
    const key = JSON.stringify([setup.kit, env]);
    if (this.kit?.key === key) return;
    this.kit?.files.close();
    const paths = toolFiles.map((file) => join(setup.kit.path, file));
    this.kit = paths.length > 0 ? { key, files: await this.openFiles(paths) } : undefined;
  }

  private async startServers(): Promise<void> {
    const { setup, env } = this.workplace;
    const wanted = Object.entries(setup.mcpServers).sort(([a], [b]) => (a < b ? -1 : 1));
    const previous = this.servers;
    this.servers = new Map();
    for (const [name, server] of wanted) {
      const { ServerLink } = await import("./mcp/server.ts");
      const key = JSON.stringify([name, server, env]);
      this.servers.set(key, previous.get(key) ?? new ServerLink(name, server, this.workplace, () => this.refresh()));
    }
    for (const [key, server] of previous) if (!this.servers.has(key)) server.close();
    await Promise.all([...this.servers].map(([key, server]) => (!previous.has(key) || server.error) && server.start()));
  }

  /** Returns the names that the file's tools were given. */
  private async load(given: string, signal: AbortSignal): Promise<string[]> {
    const path = this.workplace.resolve(given);
    const files = await this.openFiles([path], signal);
    const [failure] = files.failures.values();
    if (failure) {
      files.close();
      throw new Error(`${path} did not load. ${failure}`);
    }
    this.loaded.get(path)?.close();
    this.loaded.set(path, files);
    return files.sources.flatMap((source) => this.refresh().get(source) ?? []).map(({ spec }) => spec.name);
  }

  private async openFiles(paths: string[], signal?: AbortSignal): Promise<ToolFiles> {
    const { ToolFiles } = await import("./custom/tool-files.ts");
    return new ToolFiles(this.workplace).load(paths, signal);
  }

  private refresh(): ReturnType<typeof adoptTools> {
    const loaded = [...this.loaded.values()].flatMap(({ sources }) => sources);
    const adopted = adoptTools(this.own, [...(this.kit?.files.sources ?? []), ...this.servers.values(), ...loaded]);
    this.tools = [...this.own, ...[...adopted.values()].flat()];
    return adopted;
  }
}
