import type { Block, Message, ToolSpec } from "../../protocol/conversation.ts";

export interface ModelChoice {
  /** `provider/model-id`. */
  model: string;
  aws_profile?: string;
  aws_region?: string;
}

export interface ModelRequest {
  system: string;
  /** Already valid: alternating roles, one result for each tool call, no blank text. */
  messages: Message[];
  tools: ToolSpec[];
}

/** The four counts do not overlap, whatever the provider's own convention. */
export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  /** An estimate, or null when the model's price is not known. */
  cost_usd: number | null;
}

export interface ModelReply {
  /** No blank text, and no tool call that was cut off or is not valid JSON. It may be empty. */
  content: Block[];
  /** `cut_off`: the output limit came first, or a broken tool call was dropped. `refused`: a filter stopped it. */
  ending: "complete" | "cut_off" | "refused";
  usage: Usage;
}

export interface CallOptions {
  signal: AbortSignal;
  onText?: (delta: string) => void;
  /** The attempt failed for this reason and another follows, so the text heard so far is void. */
  onRetry?: (reason: string) => void;
}

/** A model with its credentials, retries and timeouts. Other failures than an overflow are `UserError`s. */
export interface GatewayModel {
  readonly contextTokens: number;
  call(request: ModelRequest, options: CallOptions): Promise<ModelReply>;
}

/** The request does not fit the model's context window, or the provider's size limit. */
export class ContextOverflow extends Error {}
