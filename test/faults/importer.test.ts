import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { validHistory } from "../../src/agents/conversation/history.ts";
import { AgentFolder } from "../../src/agents/folder.ts";
import { Journal } from "../../src/agents/journal/journal.ts";
import { overviewOf } from "../../src/agents/journal/overview.ts";
import { importPythonSession } from "../../src/agents/portability/python-session.ts";
import { entrySchema } from "../../src/agents/schemas.ts";
import { UserError } from "../../src/lib/errors.ts";
import { checkPrompt } from "../support/model-server/validity.ts";

const key = fc.constantFrom(
  "text",
  "json",
  "image",
  "toolUseId",
  "name",
  "input",
  "status",
  "content",
  "reasoningText",
);
const junk = fc.anything({ key, maxDepth: 2, values: [fc.constantFrom("", " ", "words", "a", 7, null, true)] });
const block = fc.oneof(
  fc.record({ text: fc.string() }),
  fc.record({ toolUse: fc.record({ toolUseId: fc.constantFrom("a", "b"), name: fc.string(), input: junk }) }),
  fc.dictionary(fc.constantFrom("text", "toolUse", "toolResult", "reasoningContent", "video"), junk, { maxKeys: 2 }),
);
const message = fc.record({ role: fc.constantFrom("user", "assistant"), content: fc.array(block, { maxLength: 3 }) });
const wellFormed = fc
  .record({ message, created_at: fc.oneof(junk, fc.constant("2026-03-01T09:00:00")) })
  .map(JSON.stringify);
const file = fc.oneof({ arbitrary: wellFormed, weight: 20 }, fc.json(), fc.uint8Array());

test("any Python session is imported whole and usable, or refused by file with nothing written", async () => {
  const outcomes = new Set();
  const property = fc.property(fc.array(file, { maxLength: 6 }), (files) => {
    const folder = new AgentFolder(mkdtempSync(join(tmpdir(), "csa-import-")));
    const messages = join(folder.sessionDir, "session_agent/agents/agent_default/messages");
    mkdirSync(messages, { recursive: true });
    for (const [index, content] of files.entries()) writeFileSync(join(messages, `message_${index}.json`), content);
    try {
      importPythonSession(folder);
      using journal = new Journal(folder.journalFile);
      const entries = journal.entries.page({ count: 0 }).map((entry) => entrySchema.parse(entry));
      expect(entries).toHaveLength(files.length);
      expect(overviewOf(journal).processing).toBe(false);
      // The gateway leaves out reasoning that another host's model signed.
      const sent = validHistory(entries).map(({ role, content }) => ({
        role,
        content: content.filter((part) => !part.reasoning),
      }));
      checkPrompt("anthropic", { tools: [], messages: sent });
      outcomes.add("imported");
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      expect(error.message).toMatch(/message_\d\.json is not as/);
      expect(readdirSync(folder.sessionDir)).toEqual(["session_agent"]);
      outcomes.add("refused");
    } finally {
      rmSync(folder.path, { recursive: true });
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
  expect(outcomes.size).toBe(2);
});
