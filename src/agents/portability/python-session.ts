// Reads the conversation that the Python host kept as one JSON file a message, and writes it as a journal.
import { existsSync, linkSync, lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { clip } from "../../lib/clip.ts";
import { hasCode, messageOf, UserError } from "../../lib/errors.ts";
import { textOf, toolResultsOf, toolUsesOf } from "../../protocol/blocks.ts";
import { type Block, blockSchema, toolResultSchema } from "../../protocol/conversation.ts";
import { type AgentFolder, refuseLink } from "../folder.ts";
import { Journal, PREVIEW_CHARACTERS } from "../journal/journal.ts";
import type { Entry } from "../schemas.ts";

const MAX_FILE_BYTES = 256 * 2 ** 20;

/** Python wrote some times with no zone, and those were UTC. */
export const timeSchema = z
  .string()
  .transform((text) => new Date(/(Z|[+-]\d\d:?\d\d)$/.test(text) ? text : `${text}Z`).toJSON() ?? undefined)
  .optional()
  .catch(undefined);

const messageSchema = z.object({ role: z.enum(["user", "assistant"]), content: z.array(z.looseObject({})) });
const fileSchema = z.object({
  message: messageSchema,
  redact_message: messageSchema.nullish(),
  created_at: timeSchema,
});
const stateSchema = z.object({
  conversation_manager_state: z
    .object({ summary_message: messageSchema.nullish(), removed_message_count: z.int().default(0) })
    .optional(),
});

/** What `tasks.json` said of the agent. */
export interface PythonTask {
  description?: string | null;
  created_at?: string;
  last_activity?: string;
  last_read?: string;
}

function sessionOf(folder: AgentFolder): string[] {
  const parts = ["session_agent", "agents", "agent_default", "messages"];
  return parts.map((_, index) => join(folder.sessionDir, ...parts.slice(0, index + 1)));
}

export function hasPythonSession(folder: AgentFolder): boolean {
  return existsSync(sessionOf(folder)[0] as string);
}

/** Adds a journal to the folder, whole or not at all, and changes no file that was there. */
export function importPythonSession(folder: AgentFolder, task: PythonTask = {}): void {
  const messages = [folder.agentDir, folder.sessionDir, ...sessionOf(folder)].map(refuseLink).at(-1) as string;
  const partial = `${folder.journalFile}.${process.pid}.tmp`;
  try {
    rmSync(partial, { force: true });
    {
      using journal = new Journal(partial);
      journal.change(() => transcribe(messages, journal, task));
    }
    // Unlike a rename, this cannot replace a journal that another process has just made.
    linkSync(partial, folder.journalFile);
  } catch (cause) {
    if (hasCode(cause, "EEXIST")) return;
    throw new UserError("invalid", `Cannot import the Python host's agent in ${folder.path}: ${messageOf(cause)}`, {
      cause,
    });
  } finally {
    rmSync(partial, { force: true });
  }
}

function transcribe(messages: string, journal: Journal, task: PythonTask): void {
  const numbers = (existsSync(messages) ? readdirSync(messages) : [])
    .flatMap((name) => /^message_(\d+)\.json$/.exec(name)?.[1] ?? [])
    .sort((a, b) => Number(a) - Number(b));
  const stateFile = join(messages, "..", "agent.json");
  const state = existsSync(stateFile) ? readJson(stateFile, stateSchema).conversation_manager_state : undefined;
  let at = task.created_at ?? new Date().toISOString();
  let [messageId, started, summarized, read] = ["", task.created_at, 0, 0];

  for (const [index, number] of numbers.entries()) {
    const file = readJson(join(messages, `message_${number}.json`), fileSchema);
    const { role, content: blocks } = file.redact_message ?? file.message;
    const content = blocks.map(toBlock);
    const kind = kindOf(role, content);
    at = file.created_at ?? at;
    started ??= at;
    if (kind === "prompt" || !messageId) {
      messageId = `python-${number}`;
      journal.inbox.add(messageId, textOf(content), at);
      // Until its reply turns up. The Python host never took up a task that was cut short.
      journal.inbox.setState(messageId, "cancelled");
    }
    const seq = journal.entries.append(messageId, kind, content, at);
    if (kind === "reply") {
      journal.inbox.setState(messageId, "answered");
      journal.facts.set("outcome", { preview: clip(textOf(content), PREVIEW_CHARACTERS) });
      journal.facts.set("news", seq);
    }
    if (index < (state?.removed_message_count ?? 0)) summarized = seq;
    if (task.last_read && at <= task.last_read) read = seq;
  }

  const summary = state?.summary_message && textOf(state.summary_message.content.map(toBlock));
  if (summary && summarized) journal.entries.summarize({ through: summarized, text: summary });
  journal.facts.set("profile", { created_at: started ?? at, description: task.description?.slice(0, 2000) });
  journal.facts.set("last_activity", task.last_activity && task.last_activity > at ? task.last_activity : at);
  if (task.last_read) journal.facts.set("read", { seq: read, at: task.last_read });
}

function kindOf(role: "user" | "assistant", content: Block[]): Entry["kind"] {
  if (role === "user") return toolResultsOf(content).length > 0 ? "result" : "prompt";
  return toolUsesOf(content).length > 0 ? "step" : "reply";
}

/** Python's Strands keeps Bedrock's shapes. What a journal has no block for is named in its place. */
// biome-ignore lint/suspicious/noExplicitAny: each shape is checked by a schema.
function toBlock(block: any): Block {
  const named = (part: object): { text: string } => ({ text: `[${Object.keys(part).join()} left out by the import]` });
  if (block.reasoningContent) {
    const { reasoningText, redactedContent } = block.reasoningContent;
    return blockSchema.catch(named(block)).parse({ reasoning: { ...reasoningText, redactedContent } });
  }
  if (!block.toolResult) return blockSchema.catch(named(block)).parse(block);
  const { toolUseId, status, content } = block.toolResult;
  const parts = [content ?? []].flat().map((part) => {
    const known = ["text", "json", "image"].some((key) => key in Object(part));
    return (known && toolResultSchema.shape.content.element.safeParse(part).data) || named(Object(part));
  });
  return {
    toolResult: { toolUseId: String(toolUseId), status: status === "error" ? status : "success", content: parts },
  };
}

function readJson<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema> {
  try {
    const stats = lstatSync(path);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error("It is not a file of up to 256 MiB.");
    const text = new TextDecoder().decode(readFileSync(path));
    return schema.parse(JSON.parse(text, (_key, value) => (value?.__bytes_encoded__ ? value.data : value)));
  } catch (cause) {
    throw new Error(`${path} is not as that host writes it. Repair it, or move it away to import the rest.`, { cause });
  }
}
