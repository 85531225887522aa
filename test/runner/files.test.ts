import { chmodSync, lstatSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { PNG, sharedRig } from "./rig.ts";

const rig = sharedRig();

test("a file with an awkward name is written, edited and read", async () => {
  const path = `new/-rf 'a' "b"\n$(c).txt`;
  await rig.call("file_write", { path, content: "één\ntwo\n" });
  await rig.call("editor", { path, old_str: "two", new_str: "$& $1" });
  expect(await rig.text("file_read", { path })).toBe("1\téén\n2\t$& $1\n");
  expect(await rig.text("file_read", { path: "new" })).toBe(path.slice(4));
});

test.each([
  ["editor", { old_str: "a\nb", new_str: "x\ny\nz" }, "\uFEFFa\r\nb\r\nc", "\uFEFFx\r\ny\r\nz\r\nc"],
  ["editor", { old_str: "c", new_str: "c\nd" }, "a\r\nb\nc\n", "a\r\nb\nc\nd\n"],
  ["editor", { old_str: "aa", new_str: "b", replace_all: true }, "aaa\r\naa", "ba\r\nb"],
  ["editor", { command: "insert", insert_line: 0, new_str: "top" }, "\uFEFFa\r\n", "\uFEFFtop\r\na\r\n"],
  ["editor", { command: "insert", insert_line: 2, new_str: "end\n" }, "a\r\nb", "a\r\nb\r\nend"],
  ["editor", { command: "insert", insert_line: 0, new_str: "only" }, "", "only\n"],
  ["file_write", { content: "x\ny\n" }, "\uFEFFa\r\n", "\uFEFFx\r\ny\r\n"],
])("%s %j keeps line endings and the BOM", async (tool, input, before, after) => {
  const path = rig.write("kept.txt", before);
  expect(await rig.call(tool, { path, ...input })).toMatchObject({ status: "success" });
  expect(rig.read(path)).toBe(after);
});

test("an edit changes no byte outside the text that it replaces", async () => {
  const bytes = fc.array(fc.constantFrom("a", "\r\n", "\n", "\r", "\xe9", "\xff")).map((parts) => parts.join(""));
  const property = fc.asyncProperty(bytes, bytes, fc.constantFrom("\n", "\r\n"), async (before, after, ending) => {
    const path = rig.write("mixed.txt", Buffer.from(`${before}<1${ending}2>${after}`, "latin1"));
    await rig.call("editor", { path, old_str: "<1\n2>", new_str: "<3\n4>" });
    expect(rig.read(path, "latin1")).toBe(`${before}<3${ending}4>${after}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([
  [{ old_str: "same", new_str: "" }, /occurs 2 times/],
  [{ old_str: "absent", new_str: "" }, /is not in/],
  [{ old_str: "", new_str: "x" }, /needs old_str/],
  [{ command: "insert", insert_line: 3, new_str: "x" }, /only 2 lines/],
])("the edit %j is refused, and changes nothing", async (input, reason) => {
  const path = rig.write("refused.txt", "same\nsame\n");
  expect(await rig.call("editor", { path, ...input })).toMatchObject({
    status: "error",
    text: expect.stringMatching(reason),
  });
  expect(rig.read(path)).toBe("same\nsame\n");
});

test("an edit through a link keeps the link and the file's mode", async () => {
  const script = rig.write("run.sh", "echo old\n");
  const link = join(rig.workspace, "link.sh");
  chmodSync(script, 0o775);
  symlinkSync("run.sh", link);
  await rig.call("editor", { path: link, old_str: "old", new_str: "new" });
  expect([rig.read(script), statSync(script).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([
    "echo new\n",
    0o775,
    true,
  ]);
});

test("a long file is read in pages that add up to all of it", async () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `línea ${index} €`);
  const path = rig.write("long.txt", `\uFEFF${lines.join("\r\n")}`);
  const seen = [];
  for (let start_line = 1; start_line; ) {
    const page = await rig.text("file_read", { path, start_line });
    seen.push(...page.match(/(?<=\t).*/g));
    start_line = Number(/start_line (\d+)/.exec(page)?.[1]);
  }
  expect(seen).toEqual(lines);
  expect(await rig.text("file_read", { path, start_line: 2, end_line: 2 })).toBe("2\tlínea 1 €\n");
  rig.write(path, `${"x".repeat(3_000_000)}\nnext`);
  expect(await rig.text("file_read", { path })).toMatch(/^1\tx{5000}\[Line cut.*\n2\tnext\n$/);
});

test("an image is shown in the format that it really has", async () => {
  const { content } = await rig.call("file_read", { path: rig.write("misnamed.jpg", PNG) });
  expect(content).toEqual([{ image: { format: "png", source: { bytes: PNG.toString("base64") } } }]);
});

test("what a model cannot take is refused with the reason", async () => {
  const wide = Buffer.from(PNG);
  wide.writeUInt32BE(9000, 16);
  await rig.shell("mkfifo pipe");
  const read = (path) => rig.text("file_read", { path });
  expect(await read(rig.write("wide.png", wide))).toMatch(/9000 by 1 pixels/);
  expect(await read(rig.write("page.png", "<html>"))).toMatch(/not a valid PNG/);
  expect(await read(rig.write("data.bin", PNG))).toMatch(/is binary/);
  expect(await read("pipe")).toMatch(/not a regular file/);
  expect(await read("absent")).toMatch(/does not exist/);
});
