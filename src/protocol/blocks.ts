import type { Block, ToolResult, ToolUse } from "./conversation.ts";

export function textOf(content: readonly Block[]): string {
  return content.flatMap((block) => ("text" in block ? block.text : [])).join("\n");
}

export function toolUsesOf(content: readonly Block[]): ToolUse[] {
  return content.flatMap((block) => ("toolUse" in block ? block.toolUse : []));
}

export function toolResultsOf(content: readonly Block[]): ToolResult[] {
  return content.flatMap((block) => ("toolResult" in block ? block.toolResult : []));
}

export function resultText({ content }: ToolResult): string {
  return content
    .map((part) => ("text" in part ? part.text : "image" in part ? "[image]" : JSON.stringify(part.json)))
    .join("\n");
}
