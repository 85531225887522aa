// Turns the inputs of a send into changes to an agent's folder. Everything is read and checked before anything is written.
import { readText } from "../lib/files.ts";
import type { Caller } from "../settings/caller.ts";
import { resolvePath } from "../settings/locations.ts";
import { offeredPrompts } from "../settings/prompts.ts";
import type { AgentFolder } from "./folder.ts";
import { planToolImport, readMcpInput } from "./kit/kit.ts";
import type { SendInput } from "./schemas.ts";

export function planFolderChanges(input: SendInput, caller: Caller): (folder: AgentFolder) => void {
  const prompt = input.system_prompt_file ? readPrompt(input.system_prompt_file, caller) : input.system_prompt;
  const mcp = readMcpInput(input, caller);
  const importTools = input.tools && planToolImport(input.tools, caller);
  return (folder) => {
    if (prompt !== undefined) folder.write("system_prompt.txt", prompt);
    if (mcp !== undefined) folder.write("mcp.json", mcp);
    importTools?.(folder.agentDir);
  };
}

function readPrompt(nameOrPath: string, { settings, cwd, env }: Caller): string {
  const offered = offeredPrompts(settings).find(({ name }) => name === nameOrPath);
  return readText(offered?.path ?? resolvePath(nameOrPath, cwd, env), "system prompt file");
}
