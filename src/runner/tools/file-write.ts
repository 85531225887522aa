import type { Workplace } from "../workplace.ts";
import { BOM, readBytes, toBytes, withEndingsAt, writeBytes } from "./text-file.ts";
import { type AgentTool, defineTool, success, text } from "./tool.ts";

export function fileWriteTool(workplace: Workplace): AgentTool {
  return defineTool({
    name: "file_write",
    description:
      "Creates a file and its folders, or replaces a file's whole content, keeping its CRLF line endings and BOM. " +
      "To change part of a file, use `editor`.",
    input: { path: text("Absolute, or relative to the workspace."), content: text("The whole content.") },
    async run({ path: given, content }) {
      const path = workplace.resolve(given);
      const old = readBytes(path);
      const bytes = withEndingsAt(old ?? "", 0, toBytes(content));
      const whole = old?.startsWith(BOM) && !bytes.startsWith(BOM) ? BOM + bytes : bytes;
      writeBytes(path, whole);
      return success(`${old === undefined ? "Created" : "Replaced"} ${path} (${whole.length} bytes).`);
    },
  });
}
