import * as fc from "fast-check";
import { expect, test } from "vitest";
import { validHistory } from "../../src/agents/conversation/history.ts";
import { PROVIDERS } from "../support/model-server/index.ts";
import { checkPrompt } from "../support/model-server/validity.ts";

const id = fc.constantFrom("a", "b", "a_2", "");
const text = fc.record({ text: fc.constantFrom("", " \n", "words", "more words") });
const block = fc.oneof(
  text,
  fc.record({
    toolUse: fc.record({
      toolUseId: id,
      name: fc.constantFrom("shell", "bad name!", ""),
      input: fc.jsonValue({ maxDepth: 1 }),
    }),
  }),
  fc.record({
    toolResult: fc.record({ toolUseId: id, status: fc.constant("success"), content: fc.array(text, { maxLength: 2 }) }),
  }),
);
const messages = fc.array(
  fc.record({ role: fc.constantFrom("user", "assistant"), content: fc.array(block, { maxLength: 4 }) }),
);
const options = { seed: 1, numRuns: 500 };

test("any stored history becomes one that every provider accepts, and that needs no more repair", async () => {
  const property = fc.property(messages, (stored) => {
    const before = structuredClone(stored);
    const history = validHistory(stored);
    const tools = [{ name: "shell", description: "Runs.", inputSchema: { type: "object" } }];
    for (const provider of PROVIDERS) checkPrompt(provider, { model: "m", system: "s", tools, messages: history });
    expect(validHistory(history)).toEqual(history);
    expect(JSON.stringify(stored)).toBe(JSON.stringify(before));
  });
  await fc.assert(property, options);
});

test("no words are lost or reordered", async () => {
  const words = (all) =>
    all.flatMap(({ content }) => content.flatMap(({ text }) => (text?.includes("words") ? text : [])));
  await fc.assert(
    fc.property(messages, (stored) => void expect(words(validHistory(stored))).toEqual(words(stored))),
    options,
  );
});

test("later messages leave the repair of earlier ones as it was", async () => {
  const property = fc.property(messages, messages, (earlier, later) => {
    const settled = validHistory(earlier).slice(0, -2);
    expect(validHistory([...earlier, ...later]).slice(0, settled.length)).toEqual(settled);
  });
  await fc.assert(property, options);
});

test("a missing result is marked interrupted, and surplus and mismatched ones are dropped", () => {
  const call = (toolUseId) => ({ toolUse: { toolUseId, name: "shell", input: {} } });
  const result = (toolUseId, text) => ({ toolResult: { toolUseId, status: "success", content: [{ text }] } });
  const history = validHistory([
    { role: "user", content: [{ text: "go" }] },
    { role: "assistant", content: [call("a"), call("b")] },
    { role: "user", content: [result("b", "first"), result("b", "surplus"), result("z", "mismatched")] },
  ]);
  expect(history[2].content).toMatchObject([
    { toolResult: { toolUseId: "a", status: "error", content: [{ text: expect.stringContaining("interrupted") }] } },
    result("b", "first"),
  ]);
});
