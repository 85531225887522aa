import Anthropic from "@anthropic-ai/sdk";
import { AnthropicModel } from "@strands-agents/sdk/models/anthropic";
import type { Exchange } from "../exchange.ts";
import { type Connect, claudeMaxTokens, lookUpModel, NO_KEY } from "./connection.ts";

export const connect: Connect = ({ settings }, modelId) => {
  const clientFor = ({ fetch }: Exchange) =>
    new Anthropic({
      apiKey: settings.anthropic_api_key || NO_KEY,
      authToken: null,
      baseURL: settings.anthropic_base_url || "https://api.anthropic.com",
      maxRetries: 0,
      logLevel: "off",
      fetch,
    });

  // Strands asks for the SDK's accumulating stream, which parses a tool's whole input again at each delta.
  const modelOn = (stream?: (request: Anthropic.MessageCreateParamsStreaming) => AsyncIterable<unknown>) =>
    new AnthropicModel({
      modelId,
      maxTokens: claudeMaxTokens(modelId) ?? 8192,
      cacheConfig: { strategy: "anthropic" },
      client: { messages: { stream } } as never,
    });

  return {
    contextTokens: modelOn().getConfig().contextWindowLimit,
    imagesInResults: true,
    stream: (exchange, messages, options) =>
      modelOn(async function* (request) {
        yield* await clientFor(exchange).messages.create(request);
      }).stream(messages, options),
    probe: (exchange) => lookUpModel(clientFor(exchange), modelId, settings.anthropic_base_url),
  };
};
