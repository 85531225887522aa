import type { Duplex } from "node:stream";
import type { HostCalls, RunnerReport, RunnerSetup } from "../protocol/calls.ts";
import { runLoop } from "./loop.ts";
import { fitOutcome } from "./tools/fit.ts";
import { shellTool } from "./tools/shell.ts";
import { Workplace } from "./workplace.ts";

export class Runner {
  private workplace?: Workplace;
  private running?: { stop: AbortController; ended: Promise<unknown> };

  constructor(
    private readonly host: HostCalls,
    readonly tunnel: Duplex,
  ) {}

  async configure(setup: RunnerSetup): Promise<RunnerReport> {
    this.workplace ??= new Workplace(this.host, setup);
    this.workplace.update(setup, {});
    return { tools: ["shell"], skills: [], mcpServers: [], problems: [] };
  }

  async turn(): Promise<void> {
    const { workplace, host } = this;
    if (!workplace) throw new Error("The runner has not been configured.");
    if (this.running) throw new Error("A turn is already running.");
    const stop = new AbortController();
    const tools = [shellTool(workplace)];
    const system = workplace.setup.systemPrompt ?? "You are an agent that works on its own.";
    const loop = runLoop(
      {
        tools: () => tools,
        step: (tools) => host.step({ system, tools }),
        record: (result) => host.record(result),
        fit: (outcome) => fitOutcome(outcome, workplace.scratch),
        appState: {},
      },
      stop.signal,
    ).finally(() => {
      this.running = undefined;
    });
    this.running = { stop, ended: loop.catch(() => {}) };
    await loop;
  }

  async cancel(): Promise<void> {
    this.running?.stop.abort();
    await this.running?.ended;
  }

  holdsState(): boolean {
    return this.workplace?.hasRunningCommands() ?? false;
  }

  close(): void {
    this.workplace?.close();
  }
}
