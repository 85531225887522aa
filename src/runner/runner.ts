import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import type { HostCalls, RunnerReport, RunnerSetup } from "../protocol/calls.ts";
import { type KitManifest, MANIFEST_FILE } from "../protocol/kit.ts";
import { type Conversation, runLoop } from "./loop.ts";
import { routeFetch } from "./proxy/fetch.ts";
import { type NetworkProxy, startProxy } from "./proxy/proxy.ts";
import { systemPrompt } from "./system-prompt.ts";
import { Toolbox } from "./toolbox.ts";
import { fitOutcome } from "./tools/fit.ts";
import { subAgentTool } from "./tools/use-agent.ts";
import { Workplace } from "./workplace.ts";

/** What the host's calls do. */
export class Runner {
  private readonly workplace: Workplace;
  private readonly toolbox: Toolbox;
  private readonly conversation: Conversation;
  private proxy?: NetworkProxy;
  private skills: KitManifest["skills"] = [];
  private system = "";
  private running?: { stop: AbortController; ended: Promise<unknown> };

  constructor(
    host: HostCalls,
    private readonly tunnel: Duplex,
    setup: RunnerSetup,
  ) {
    this.workplace = new Workplace(host, setup);
    this.conversation = {
      tools: () => this.toolbox.tools,
      step: (tools) => host.step({ system: this.system, tools }),
      record: (result) => host.record(result),
      fit: (outcome) => fitOutcome(outcome, this.proxy?.takeNotices() ?? [], this.workplace.scratch),
      appState: {},
    };
    const useAgent = subAgentTool({ ...this.conversation, host, systemPrompt: (role) => this.promptFor(role) });
    this.toolbox = new Toolbox(this.workplace, useAgent);
  }

  async configure(setup: RunnerSetup): Promise<RunnerReport> {
    this.proxy = await startProxy(this.tunnel, setup.network);
    routeFetch(this.proxy.env);
    this.workplace.update(setup, this.proxy.env);
    const { toolFiles, skills } = readManifest(setup.kit.path);
    const report = await this.toolbox.configure(toolFiles);
    this.skills = skills;
    this.system = this.promptFor(setup.systemPrompt);
    const problems = [...report.problems, ...this.proxy.takeNotices()];
    return { ...report, skills: skills.map(({ name }) => name), problems };
  }

  async turn(): Promise<void> {
    if (this.running) throw new Error("A turn is already running.");
    const stop = new AbortController();
    const loop = runLoop(this.conversation, stop.signal).finally(() => {
      this.running = undefined;
      return this.workplace.shells.expectNoMore();
    });
    this.running = { stop, ended: loop.catch(() => {}) };
    await loop;
  }

  async cancel(): Promise<void> {
    this.running?.stop.abort();
    await this.running?.ended;
  }

  holdsState(): boolean {
    return this.toolbox.holdsState() || this.workplace.hasRunningCommands();
  }

  close(): void {
    this.workplace.close();
  }

  private promptFor(role: string | undefined): string {
    return systemPrompt(role, this.workplace.setup, this.skills, this.toolbox.unavailable());
  }
}

function readManifest(kit: string): KitManifest {
  return JSON.parse(readFileSync(join(kit, MANIFEST_FILE), "utf8"));
}
