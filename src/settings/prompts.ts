import { parse } from "node:path";
import { clip } from "../lib/clip.ts";
import { messageOf } from "../lib/errors.ts";
import { readText } from "../lib/files.ts";
import type { Settings } from "./schema.ts";

export interface OfferedPrompt {
  /** Its first heading, or else its file's name. */
  name: string;
  path: string;
  error?: string;
}

export function offeredPrompts({ system_prompts }: Settings): OfferedPrompt[] {
  return system_prompts.map((path) => {
    const { name } = parse(path);
    try {
      const heading = /^#+[ \t]*(\S.*)/m.exec(readText(path, "system prompt file"))?.[1];
      return { name: heading ? clip(heading.trim(), 80) : name, path };
    } catch (error) {
      return { name, path, error: messageOf(error) };
    }
  });
}
