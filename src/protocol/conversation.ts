// A conversation as it is stored, sent to the runner and shown: Strands' message data, with bytes as base64.
import * as z from "zod";

const imageSchema = z.object({
  image: z.object({ format: z.enum(["png", "jpeg", "gif", "webp"]), source: z.object({ bytes: z.base64() }) }),
});

const toolUseSchema = z.object({
  toolUseId: z.string(),
  name: z.string(),
  input: z.unknown(),
  reasoningSignature: z.string().optional(),
});

export const toolResultSchema = z.object({
  toolUseId: z.string(),
  status: z.enum(["success", "error"]),
  content: z.array(z.union([z.object({ text: z.string() }), imageSchema, z.object({ json: z.unknown() })])),
});

export const blockSchema = z.union([
  z.object({ text: z.string() }),
  z.object({ toolUse: toolUseSchema }),
  z.object({ toolResult: toolResultSchema }),
  z.object({
    reasoning: z.object({
      text: z.string().optional(),
      signature: z.string().optional(),
      redactedContent: z.string().optional(),
    }),
  }),
]);

export const messageSchema = z.object({ role: z.enum(["user", "assistant"]), content: z.array(blockSchema) });

export const toolSpecSchema = z.object({
  name: z.string().regex(/^[a-zA-Z0-9_-]{1,64}$/),
  description: z.string(),
  inputSchema: z.record(z.string(), z.unknown()),
});

export type ToolUse = z.infer<typeof toolUseSchema>;
export type ToolResult = z.infer<typeof toolResultSchema>;
export type Block = z.infer<typeof blockSchema>;
export type Message = z.infer<typeof messageSchema>;
export type ToolSpec = z.infer<typeof toolSpecSchema>;
