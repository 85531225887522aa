import { toolResultsOf } from "../../protocol/blocks.ts";
import type { Block, Message, ToolResult, ToolUse } from "../../protocol/conversation.ts";

export function interruptedResult(toolUseId: string): ToolResult {
  const text =
    "This call was interrupted and may have partly run. It was not run again: check what it did before repeating it.";
  return { toolUseId, status: "error", content: [{ text }] };
}

/**
 * The nearest history that every provider accepts: the user speaks first and last, roles alternate, each tool call has
 * an id of its own and one result right after it, and no text is blank. A valid history comes back unchanged, and a
 * longer history repairs its earlier part the same way, which keeps the providers' prompt caches warm.
 */
export function validHistory(messages: readonly Message[]): Message[] {
  const history: Message[] = [];
  const uniqueId = idMaker();
  let calls: { storedId: string; id: string; result?: ToolResult }[] = [];
  let said: Block[] = [];

  const add = (role: Message["role"], content: Block[]): void => {
    const last = history.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) history.push({ role, content });
  };
  const endUserTurn = (): void => {
    const results = calls.map(({ id, result }) => ({
      toolResult: result ? validResult(result, id) : interruptedResult(id),
    }));
    add("user", [...results, ...said]);
    if (history.length === 0) add("user", [{ text: "Continue." }]);
    calls = [];
    said = [];
  };

  for (const { role, content } of messages) {
    if (role === "user") {
      for (const result of toolResultsOf(content)) {
        const call = calls.find(({ storedId, result: known }) => storedId === result.toolUseId && !known);
        if (call) call.result = result;
      }
      said.push(...content.filter(hasWords));
    } else if (content.some((block) => hasWords(block) || "toolUse" in block)) {
      endUserTurn();
      const blocks = content.flatMap((block): Block[] => {
        if (!("toolUse" in block)) return hasWords(block) || "reasoning" in block ? [block] : [];
        const id = uniqueId(block.toolUse.toolUseId);
        calls.push({ storedId: block.toolUse.toolUseId, id });
        return [{ toolUse: validCall(block.toolUse, id) }];
      });
      add("assistant", blocks);
    }
  }
  endUserTurn();
  if (history.at(-1)?.role === "assistant") add("user", [{ text: "Continue." }]);
  return history;
}

/** Some servers number tool calls from zero in every reply, or give them no id at all. */
export function idMaker(): (wanted: string) => string {
  const repeats = new Map<string, number>();
  return (wanted) => {
    const base = wanted || "call";
    let id = base;
    while (repeats.has(id)) {
      const repeat = (repeats.get(base) ?? 1) + 1;
      repeats.set(base, repeat);
      id = `${base}_${repeat}`;
    }
    repeats.set(id, 1);
    return id;
  };
}

function hasWords(block: object): boolean {
  return "text" in block && /\S/.test(block.text as string);
}

function validCall(call: ToolUse, toolUseId: string): ToolUse {
  const isObject = typeof call.input === "object" && call.input !== null && !Array.isArray(call.input);
  const name = call.name.replace(/[^a-zA-Z0-9_-]/g, "_").slice(0, 64) || "unnamed";
  return { ...call, toolUseId, name, input: isObject ? call.input : {} };
}

function validResult(result: ToolResult, toolUseId: string): ToolResult {
  const content = result.content.filter((part) => !("text" in part) || hasWords(part));
  return { toolUseId, status: result.status, content: content.length > 0 ? content : [{ text: "(no output)" }] };
}
