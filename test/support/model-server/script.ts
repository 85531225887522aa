import { resultText, toolResultsOf } from "../../../src/protocol/blocks.ts";
import type { Message } from "../../../src/protocol/conversation.ts";

export interface ToolCall {
  name: string;
  input: unknown;
  id?: string;
}

/**
 * Plays the last prompt, one call a step: a line `$ COMMAND` calls `shell`, and a line `@TOOL {json}` calls that tool.
 * Then it answers `done: <the last result>`. A prompt with no such line is answered `echo: <prompt>`.
 */
export function defaultScript(messages: Message[]): { text: string } | { toolCalls: ToolCall[] } {
  const blocks = messages.flatMap(({ role, content }) => (role === "user" ? content : []));
  const position = blocks.findLastIndex((block) => "text" in block);
  const prompt = (blocks[position] as { text: string } | undefined)?.text ?? "";
  const results = toolResultsOf(blocks.slice(position + 1));
  const calls = prompt.split(/\r?\n/).flatMap(callOf);
  const next = calls[results.length];
  if (next) return { toolCalls: [next] };
  const last = results.at(-1);
  return { text: last && calls.length > 0 ? `done: ${resultText(last)}` : `echo: ${prompt}` };
}

function callOf(line: string): ToolCall[] {
  if (line.startsWith("$ ")) return [{ name: "shell", input: { command: line.slice(2) } }];
  const [, name, json] = /^@(\S+) (\{.*\})\s*$/s.exec(line) ?? [];
  return name && json ? [{ name, input: JSON.parse(json) }] : [];
}
