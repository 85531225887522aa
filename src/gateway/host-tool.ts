import type { ToolSpec } from "../protocol/conversation.ts";

/** An agent's tool that needs a secret, and so runs in the host. `input` comes from the container, unchecked. */
export interface HostTool {
  spec: ToolSpec;
  /** Resolves with text for the model. A thrown error's message becomes a failed result. */
  run(input: unknown, signal: AbortSignal): Promise<string>;
}
