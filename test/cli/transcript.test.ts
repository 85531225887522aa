import { expect, test } from "vitest";
import { describeEntry } from "../../src/cli/transcript.ts";

const shown = (text) =>
  describeEntry({ kind: "result", content: [{ toolResult: { status: "error", content: [{ text }] } }] }).split("\n");

test("a long result shows its end, which says how the command went", () => {
  const lines = shown(`${"output\n".repeat(50)}[Exit code 3.]`);
  expect(lines).toHaveLength(13);
  expect(lines).toContain("  | (39 more lines)");
  expect(lines.at(-1)).toBe("  | [Exit code 3.]");
});

test("a progress bar's redraws do not run together", () => {
  expect(shown("10%\r100%\r\ndone")).toEqual(["  | 10%", "  | 100%", "  | done"]);
});
