import { calcPrice } from "@pydantic/genai-prices";
import type { Usage as StrandsUsage } from "@strands-agents/sdk";
import type { Provider } from "./choice.ts";
import type { Usage } from "./model.ts";

const CONVENTIONS: Record<Provider, { providerId: string; inputHoldsCached: boolean }> = {
  bedrock: { providerId: "aws", inputHoldsCached: false },
  anthropic: { providerId: "anthropic", inputHoldsCached: false },
  openai: { providerId: "openai", inputHoldsCached: true },
  google: { providerId: "google", inputHoldsCached: true },
};

export function listedContextTokens(provider: Provider, id: string): number | undefined {
  return calcPrice({}, id, { providerId: CONVENTIONS[provider].providerId })?.model.context_window;
}

export function usageOf(provider: Provider, id: string, reported: StrandsUsage): Usage {
  const { providerId, inputHoldsCached } = CONVENTIONS[provider];
  const cache_read_tokens = reported.cacheReadInputTokens ?? 0;
  const cache_write_tokens = reported.cacheWriteInputTokens ?? 0;
  const cached = cache_read_tokens + cache_write_tokens;
  const input_tokens = Math.max(0, reported.inputTokens - (inputHoldsCached ? cached : 0));
  const counts = { input_tokens, output_tokens: reported.outputTokens, cache_read_tokens, cache_write_tokens };
  // The price list counts cached tokens as part of the input.
  const price = calcPrice({ ...counts, input_tokens: input_tokens + cached }, id, { providerId });
  return { ...counts, cost_usd: price?.total_price ?? null };
}
