import type { Message, ModelStreamEvent, StreamOptions } from "@strands-agents/sdk";
import type { Caller } from "../../../settings/caller.ts";
import type { Exchange } from "../exchange.ts";
import type { ModelChoice } from "../model.ts";

/** One model at one provider, with one caller's credentials. */
export interface Connection {
  /** What Strands knows of the model's window. */
  contextTokens?: number;
  /** Whether a tool result may hold an image. If not, the image follows it. */
  imagesInResults: boolean;
  /** Stands in for the signature of a tool call that another model made. */
  foreignCallSignature?: string;
  stream(exchange: Exchange, messages: Message[], options: StreamOptions): AsyncIterable<ModelStreamEvent>;
  /** A request that needs the credentials and costs nothing. */
  probe(exchange: Exchange): Promise<unknown>;
  /** Forgets credentials that were refused, and says whether others may be found. */
  renew?(): boolean;
}

export type Connect = (caller: Caller, id: string, choice: ModelChoice) => Connection;

/** The SDKs demand a key, and a local server wants none. */
export const NO_KEY = "none";

/** Claude has no useful default. This is room for a large file, within what each generation allows. */
export function claudeMaxTokens(id: string): number | undefined {
  if (/claude-(v2|instant|3-(haiku|sonnet|opus))/.test(id)) return 4096;
  if (id.includes("claude-3-5")) return 8192;
  return id.includes("claude") ? 32_000 : undefined;
}

/** Other servers than the provider's own have only the list. */
export async function lookUpModel(
  { models }: { models: { list(): PromiseLike<unknown>; retrieve(id: string): PromiseLike<unknown> } },
  id: string,
  baseUrl?: string,
): Promise<void> {
  await (baseUrl ? models.list() : models.retrieve(id));
}

/** Moves whatever else a turn of tool results holds to a turn after it. */
export function resultsApart(messages: Message[]): Message[] {
  return messages.flatMap((message) => {
    const count = message.content.findLastIndex(({ type }) => type === "toolResultBlock") + 1;
    const parts = [message.content.slice(0, count), message.content.slice(count)];
    return parts.filter((content) => content.length > 0).map((content) => ({ ...message, content }) as Message);
  });
}
