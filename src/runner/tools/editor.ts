import type { Workplace } from "../workplace.ts";
import { BOM, readBytes, toBytes, withEndingsAt, withLf, writeBytes } from "./text-file.ts";
import { type AgentTool, choice, defineTool, flag, integer, optional, success, text } from "./tool.ts";

export function editorTool(workplace: Workplace): AgentTool {
  return defineTool({
    name: "editor",
    description:
      "Changes part of a text file: replaces exact text, or inserts lines. Line endings and the BOM are kept.",
    input: {
      command: optional(choice("Default: str_replace.", ["str_replace", "insert"])),
      path: text("Absolute, or relative to the workspace."),
      old_str: optional(text("For str_replace: the exact text, without line numbers. It must occur once.")),
      new_str: text("The text to put in."),
      replace_all: optional(flag("For str_replace: replace every occurrence.")),
      insert_line: optional(integer("For insert: the line to insert after. 0 is the top.", 0)),
    },
    async run({ command, path: given, old_str, new_str, replace_all, insert_line }) {
      const path = workplace.resolve(given);
      const file = readBytes(path);
      if (file === undefined) throw new Error(`${path} does not exist. Create it with file_write.`);
      if (file.includes("\0")) throw new Error(`${path} is binary, or UTF-16. Change it with the shell.`);
      if (command === "insert") {
        if (insert_line === undefined) throw new Error("insert needs insert_line.");
        writeBytes(path, insert(file, insert_line, toBytes(new_str)));
        return success(`Inserted after line ${insert_line} of ${path}.`);
      }
      if (!old_str) throw new Error("str_replace needs old_str.");
      const spans = find(file, toBytes(old_str));
      if (spans.length === 0)
        throw new Error(`old_str is not in ${path}. Read the file again, and mind the whitespace.`);
      if (spans.length > 1 && !replace_all) {
        throw new Error(
          `old_str occurs ${spans.length} times in ${path}. Add the lines around it, or set replace_all.`,
        );
      }
      const edited = replace(file, spans, toBytes(new_str));
      writeBytes(path, edited.bytes);
      return success(`Replaced ${edited.count} ${edited.count === 1 ? "occurrence" : "occurrences"} in ${path}.`);
    },
  });
}

type Span = [start: number, end: number];

/** Every place where `wanted` is, overlapping ones too, whichever line endings either has. */
function find(file: string, wanted: string): Span[] {
  const haystack = withLf(file);
  const needle = withLf(wanted);
  const starts = offsetsIn(file);
  const ends = offsetsIn(file);
  const spans: Span[] = [];
  for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + 1)) {
    spans.push([starts(at), ends(at + needle.length)]);
  }
  return spans;
}

/** Maps rising offsets in `withLf(file)` to offsets in `file`. */
function offsetsIn(file: string): (offset: number) => number {
  let dropped = 0;
  let nextCrlf = file.indexOf("\r\n");
  return (offset) => {
    for (; nextCrlf >= 0 && nextCrlf < offset + dropped; dropped++) nextCrlf = file.indexOf("\r\n", nextCrlf + 2);
    return offset + dropped;
  };
}

function replace(file: string, spans: Span[], replacement: string): { bytes: string; count: number } {
  const hasLines = replacement.includes("\n") && file.includes("\r\n");
  let bytes = "";
  let copied = 0;
  let count = 0;
  for (const [start, end] of spans) {
    if (start < copied) continue;
    bytes += file.slice(copied, start) + (hasLines ? withEndingsAt(file, start, replacement) : replacement);
    copied = end;
    count++;
  }
  return { bytes: bytes + file.slice(copied), count };
}

function insert(file: string, afterLine: number, addition: string): string {
  let offset = file.startsWith(BOM) ? BOM.length : 0;
  for (let line = 0; line < afterLine; line++) {
    if (offset === file.length) throw new Error(`The file has only ${line} lines.`);
    offset = file.indexOf("\n", offset) + 1 || file.length;
  }
  const lines = addition.replace(/\r?\n$/, "");
  const followsOpenLine = afterLine > 0 && file[offset - 1] !== "\n";
  const inserted = withEndingsAt(file, Math.max(0, offset - 1), followsOpenLine ? `\n${lines}` : `${lines}\n`);
  return file.slice(0, offset) + inserted + file.slice(offset);
}
