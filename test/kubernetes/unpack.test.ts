import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import * as fc from "fast-check";
import { pack } from "tar-stream";
import { afterAll, expect, test } from "vitest";
import { unpack } from "../../src/agents/runtime/unpack.ts";

const scratch = mkdtempSync(join(tmpdir(), "csa-unpack-"));
afterAll(() => rmSync(scratch, { recursive: true }));

function archive(headers) {
  const tar = pack();
  for (const header of headers) tar.entry(header, header.type === "file" ? "from the agent" : undefined);
  tar.finalize();
  return buffer(tar);
}

/** An empty folder with a neighbour that must stay as it is. */
function place() {
  const parent = mkdtempSync(join(scratch, "case-"));
  mkdirSync(join(parent, "root"));
  writeFileSync(join(parent, "secret"), "the user's");
  return { parent, root: join(parent, "root"), secret: join(parent, "secret") };
}

test("no archive changes or links to anything outside its folder", async () => {
  const path = fc.array(fc.constantFrom("a", "b", "secret", "..", "."), { minLength: 1, maxLength: 2 });
  const header = fc.record({
    type: fc.constantFrom("file", "directory", "symlink", "link"),
    name: path.map((parts) => parts.join("/")),
    linkname: fc.constantFrom("..", "../secret", "a", "a/secret"),
  });
  const staysInside = async (headers) => {
    const { parent, root, secret } = place();
    await unpack(Readable.from([await archive(headers)]), root).catch(() => {});
    expect(readdirSync(parent).sort()).toEqual(["root", "secret"]);
    expect([readFileSync(secret, "utf8"), statSync(secret).nlink]).toEqual(["the user's", 1]);
  };
  const link = (linkname) => ({ type: "symlink", name: "a", linkname });
  const examples = [
    [[link(".."), { type: "file", name: "a/b" }]],
    [[link(".."), { type: "link", name: "b", linkname: "a/secret" }]],
    [[link("../secret"), { type: "file", name: "a" }]],
  ];
  await fc.assert(fc.asyncProperty(fc.array(header, { maxLength: 4 }), staysInside), {
    seed: 8,
    numRuns: 200,
    examples,
  });
});

test("links keep their targets, and files lose setuid", async () => {
  const { root } = place();
  const headers = [
    { type: "symlink", name: "python", linkname: "/usr/bin/python3" },
    { type: "file", name: "tool", mode: 0o4700 },
  ];
  await unpack(Readable.from([await archive(headers)]), root);
  expect(readlinkSync(join(root, "python"))).toBe("/usr/bin/python3");
  expect(statSync(join(root, "tool")).mode & 0o7777).toBe(0o700);
});

test("an archive that breaks off is an error", async () => {
  const whole = await archive([{ type: "file", name: "a" }]);
  await expect(unpack(Readable.from([whole.subarray(0, 515)]), place().root)).rejects.toThrow();
});
