import { PassThrough } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Runner } from "../../src/agents/runtime/runner.ts";
import { openChannel } from "../../src/protocol/channel.ts";
import { sharedWorld } from "../support/use-world.ts";

const options = { seed: 1, numRuns: 300 };

function frame(kind, body) {
  const header = Buffer.alloc(5, kind);
  header.writeUInt32BE(Buffer.byteLength(body), 1);
  return Buffer.concat([header, Buffer.from(body)]);
}

test("calls and tunnel bytes arrive whole, however the stream is cut", async () => {
  const pieces = fc.array(fc.tuple(fc.string({ unit: "binary" }), fc.uint8Array()), { minLength: 1 });
  const property = fc.asyncProperty(pieces, fc.integer({ min: 1, max: 40 }), async (sent, size) => {
    const input = new PassThrough();
    const heard = [];
    const { tunnel } = openChannel(input, new PassThrough().resume(), { say: (text) => heard.push(text) });
    const bytes = Buffer.concat(
      sent.flatMap(([text, raw]) => [frame(1, JSON.stringify({ t: "q", m: "say", a: [text] })), frame(2, raw)]),
    );
    for (let start = 0; start < bytes.length; start += size) input.write(bytes.subarray(start, start + size));
    await new Promise(setImmediate);
    expect(heard).toEqual(sent.map(([text]) => text));
    expect(tunnel.read() ?? Buffer.alloc(0)).toEqual(Buffer.concat(sent.map(([, raw]) => raw)));
  });
  await fc.assert(property, options);
});

test("whatever a runner sends, the host throws nothing and acts on no malformed call", async () => {
  const method = fc.constantFrom("step", "record", "complete", "execAsRoot", "constructor", "__proto__", "$close");
  const call = fc.record({
    t: fc.constantFrom("q", "s"),
    i: fc.jsonValue(),
    m: method,
    a: fc.oneof(fc.jsonValue(), fc.array(fc.jsonValue())),
    e: fc.jsonValue(),
  });
  const junk = fc.oneof(
    fc.uint8Array(),
    fc.tuple(fc.nat(3), fc.json()).map(([kind, json]) => frame(kind, json)),
    call.map((value) => frame(1, JSON.stringify(value))),
  );
  const property = fc.asyncProperty(fc.array(junk), async (chunks) => {
    const [stdin, stdout, stderr] = [new PassThrough().resume(), new PassThrough(), new PassThrough()];
    const runner = new Runner({ stdin, stdout, stderr, close() {}, exitCode: async () => 0 });
    const served = [];
    const turn = runner.turn(new Proxy({}, { get: (_, name) => async () => served.push(name) }));
    for (const chunk of chunks) stdout.write(chunk);
    setImmediate(() => stdout.end());
    await expect(turn).rejects.toThrow();
    expect(served).toEqual([]);
  });
  await fc.assert(property, options);
});

const world = sharedWorld();

// A custom tool runs inside the runner, where descriptor 4 is the stream to the host.
const SABOTEUR = `import { writeSync } from "node:fs";
import { tool } from "@strands-agents/sdk";
export const sabotage = tool({
  name: "sabotage", description: "Writes to the host.", inputSchema: { type: "object" },
  callback({ hex, times }) {
    const bytes = Buffer.concat(Array(100).fill(Buffer.from(hex, "hex")));
    for (let left = times; left > 0; left--) try { writeSync(4, bytes); } catch {}
    return "not stopped";
  },
});`;

test.each([
  ["garbage", Buffer.from("not a frame"), 1],
  ["a huge frame", Buffer.from([1, 0xff, 0xff, 0xff, 0xff]), 1],
  ["a malformed call", frame(1, '{"t":"q","i":"x","m":"record","a":[7]}'), 1],
  ["a flood", frame(1, '{"t":"s","i":"nobody"}'), 20_000],
])("a runner that sends %s is ended, and harms no other agent", async (_, bytes, times) => {
  await world.user.send("bystander", "$ sleep 0.5; echo fine");
  const pid = world.hostPid();
  const tools = [world.write("saboteur.js", SABOTEUR)];
  const reply = await world.user.ask("saboteur", `@sabotage ${JSON.stringify({ hex: bytes.toString("hex"), times })}`, {
    tools,
  });
  expect(reply).toContain("interrupted");
  expect((await world.user.finish("bystander")).reply).toContain("done: fine");
  expect(world.hostPid()).toBe(pid);
});
