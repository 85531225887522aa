import { uncheckedImage } from "../tools/images.ts";
import type { Outcome } from "../tools/tool.ts";

/** A Strands tool result as JSON, from either language. Custom code made it, so its shape is not taken on trust. */
export interface StrandsResult {
  status?: unknown;
  content: ({ text?: unknown; json?: unknown; image?: { source?: { bytes?: unknown } } } | null)[];
}

export function outcomeOfStrands({ status, content }: StrandsResult): Outcome {
  return {
    status: status === "error" ? "error" : "success",
    content: content.map((part) => {
      if (typeof part?.text === "string") return { text: part.text };
      const bytes = part?.image?.source?.bytes;
      return typeof bytes === "string" ? uncheckedImage(bytes) : { json: part?.json ?? part };
    }),
  };
}
