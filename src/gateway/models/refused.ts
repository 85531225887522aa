// Some content is refused for good: an image that is too large or that the model cannot see, and reasoning whose
// signature was bound to a prompt that has changed since. It stays in the history, so it would fail every later call.
import { hash } from "node:crypto";
import type { Block, Message } from "../../protocol/conversation.ts";

export type Refusable = "image" | "reasoning";

const MAX_REMEMBERED = 20_000;

/** What one model has refused, so that it costs one failed request and not one at every step. */
export class RefusedContent {
  readonly #digests = new Set<string>();

  /** The messages without what was refused before, and without anything of these kinds. */
  strip(messages: Message[], kinds: Refusable[]): Message[] {
    if (kinds.length === 0 && this.#digests.size === 0) return messages;
    return without(messages, (kind, data) => kinds.includes(kind) || this.#digests.has(hash("sha256", data)));
  }

  /** For when a call succeeded without these kinds. Providers do not say reliably which piece they meant. */
  remember(messages: Message[], kinds: Refusable[]): void {
    if (this.#digests.size > MAX_REMEMBERED) this.#digests.clear();
    for (const data of kinds.flatMap((kind) => piecesOf(messages, kind))) this.#digests.add(hash("sha256", data));
  }
}

export function piecesOf(messages: Message[], wanted: Refusable): string[] {
  const pieces: string[] = [];
  without(messages, (kind, data) => kind === wanted && pieces.push(data) > 0);
  return pieces;
}

function without(messages: Message[], isRefused: (kind: Refusable, data: string) => boolean): Message[] {
  const keep = (block: Block): Block[] => {
    if ("reasoning" in block) {
      const { redactedContent, signature } = block.reasoning;
      return signature && isRefused("reasoning", redactedContent ?? signature) ? [] : [block];
    }
    if ("toolUse" in block) {
      const { reasoningSignature, ...unsigned } = block.toolUse;
      return [reasoningSignature && isRefused("reasoning", reasoningSignature) ? { toolUse: unsigned } : block];
    }
    if ("text" in block) return [block];
    const content = block.toolResult.content.map((part) =>
      "image" in part && isRefused("image", part.image.source.bytes)
        ? { text: "[An image was left out, because the model refused it or one beside it.]" }
        : part,
    );
    return [{ toolResult: { ...block.toolResult, content } }];
  };
  return messages.map(({ role, content }) => ({ role, content: content.flatMap(keep) }));
}
