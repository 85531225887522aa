import { type GenerateContentParameters, type GenerateContentResponse, GoogleGenAI } from "@google/genai";
import { GoogleModel } from "@strands-agents/sdk/models/google";
import type { Exchange } from "../exchange.ts";
import { type Connect, NO_KEY, resultsApart } from "./connection.ts";

type Chunks = AsyncIterable<GenerateContentResponse>;

export const connect: Connect = ({ settings }, modelId) => {
  const clientFor = ({ fetch }: Exchange) =>
    new GoogleGenAI({
      apiKey: settings.google_api_key || NO_KEY,
      vertexai: false,
      httpOptions: { baseUrl: settings.google_base_url || "https://generativelanguage.googleapis.com", fetch },
    });

  const modelOn = (generateContentStream?: (request: GenerateContentParameters) => Chunks) =>
    new GoogleModel({ modelId, client: { models: { generateContentStream } } as never });

  return {
    contextTokens: modelOn().getConfig().contextWindowLimit,
    imagesInResults: false,
    // Gemini 3 refuses an unsigned call, and documents this value for histories from elsewhere.
    foreignCallSignature: "skip_thought_signature_validator",
    async *stream(exchange, messages, options) {
      // Strands reports a filtered reply or a broken call as a normal end, and a blocked prompt not at all.
      let reason: string | undefined;
      yield* modelOn(async function* (request) {
        for await (const chunk of await clientFor(exchange).models.generateContentStream(request)) {
          reason = chunk.promptFeedback?.blockReason ? "SAFETY" : (chunk.candidates?.[0]?.finishReason ?? reason);
          yield chunk;
        }
      }).stream(resultsApart(messages), options); // Gemini counts a turn's parts against its calls.
      if (!reason || reason === "STOP") return;
      const stopReason = /MAX_TOKENS|MALFORMED|TOOL_CALL/.test(reason) ? "maxTokens" : "contentFiltered";
      yield { type: "modelMessageStopEvent", stopReason };
    },
    probe: (exchange) => clientFor(exchange).models.get({ model: modelId }),
  };
};
