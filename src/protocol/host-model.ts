import { type BaseModelConfig, Model, type ModelStreamEvent } from "@strands-agents/sdk";
import { toolUsesOf } from "./blocks.ts";
import type { Block } from "./conversation.ts";

/** A Strands model whose replies come from the host, which holds the keys and talks to the provider. */
export class HostModel extends Model {
  constructor(private readonly reply: () => Promise<Block[]>) {
    super();
  }

  getConfig(): BaseModelConfig {
    return { modelId: "host" };
  }

  updateConfig(): void {}

  /** The host sizes the context, so the loop's estimate before each call would be wasted work. */
  override async countTokens(): Promise<number> {
    return 0;
  }

  /** Only tool calls are replayed, since they are all that the loop acts on. */
  async *stream(): AsyncIterable<ModelStreamEvent> {
    const toolUses = toolUsesOf(await this.reply());
    yield { type: "modelMessageStartEvent", role: "assistant" };
    for (const { name, toolUseId, input } of toolUses) {
      yield { type: "modelContentBlockStartEvent", start: { type: "toolUseStart", name, toolUseId } };
      yield {
        type: "modelContentBlockDeltaEvent",
        delta: { type: "toolUseInputDelta", input: JSON.stringify(input ?? {}) },
      };
      yield { type: "modelContentBlockStopEvent" };
    }
    yield { type: "modelMessageStopEvent", stopReason: toolUses.length > 0 ? "toolUse" : "endTurn" };
  }
}
