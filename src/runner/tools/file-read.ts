import { createReadStream, readdirSync, readFileSync, statSync } from "node:fs";
import { SHOWN_BYTES } from "../output.ts";
import type { Workplace } from "../workplace.ts";
import { imagePart, MAX_IMAGE_BYTES } from "./images.ts";
import { type AgentTool, defineTool, integer, type Outcome, optional, success, text } from "./tool.ts";

const MAX_LINE_LENGTH = 5000;
const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;

export function fileReadTool(workplace: Workplace): AgentTool {
  return defineTool({
    name: "file_read",
    description:
      "Reads a text file, with a number and a tab before each line. A long file comes in pages. " +
      "It also shows a PNG, JPEG, GIF or WebP image, and lists a folder.",
    input: {
      path: text("Absolute, or relative to the workspace."),
      start_line: optional(integer("The first line to show, from 1.", 1)),
      end_line: optional(integer("The last line to show.", 1)),
    },
    async run({ path: given, start_line = 1, end_line = Number.POSITIVE_INFINITY }, { cancelSignal }) {
      const path = workplace.resolve(given);
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) throw new Error(`${path} does not exist.`);
      if (stats.isDirectory()) return listFolder(path);
      if (!stats.isFile()) throw new Error(`${path} is not a regular file.`);
      if (end_line < start_line) throw new Error("end_line is before start_line.");
      if (!IMAGE_NAME.test(path)) return success(await readPage(path, start_line, end_line, cancelSignal));
      if (stats.size > MAX_IMAGE_BYTES) throw new Error(`${path} is larger than 3.75 MB. Scale it down first.`);
      return { status: "success", content: [imagePart(readFileSync(path))] };
    },
  });
}

function listFolder(path: string): Outcome {
  const names = readdirSync(path, { withFileTypes: true }).map(
    (entry) => entry.name + (entry.isDirectory() ? "/" : ""),
  );
  return success(names.sort().join("\n") || "(empty folder)");
}

async function readPage(path: string, first: number, last: number, signal: AbortSignal): Promise<string> {
  let page = "";
  let number = 0;
  for await (const lines of linesOf(path, signal)) {
    for (const line of lines) {
      if (++number < first) continue;
      if (number > last) return page;
      if (line.includes("\0")) throw new Error(`${path} is binary, or not UTF-8. Inspect it with the shell.`);
      const shown =
        line.length > MAX_LINE_LENGTH
          ? `${line.slice(0, MAX_LINE_LENGTH)}[Line cut. Use the shell for the rest.]`
          : line;
      if (page.length + shown.length > SHOWN_BYTES)
        return `${page}[The file goes on. Read on with start_line ${number}.]`;
      page += `${number}\t${shown}\n`;
    }
  }
  if (number > 0 && number < first) throw new Error(`${path} has only ${number} lines.`);
  return page || "(empty file)";
}

/** The lines of each chunk. Of a line too long to show, little more than what shows is held. */
async function* linesOf(path: string, signal: AbortSignal): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of createReadStream(path, { signal })) {
    const lines = (unfinished + decoder.decode(chunk, { stream: true })).split(/\r?\n/);
    unfinished = (lines.pop() as string).slice(0, MAX_LINE_LENGTH + 2);
    yield lines;
  }
  unfinished += decoder.decode();
  if (unfinished) yield [unfinished];
}
