import { join } from "node:path";
import { AgentFolder } from "../../src/agents/folder.ts";
import { Journal } from "../../src/agents/journal/journal.ts";

const WORDS = "The tests pass now, and the change is small enough to review in one sitting. ".repeat(4);

/** Writes an agent with this many stored messages, half of them replies, straight into a data directory. */
export function seedAgent(dataDir, id, messages) {
  const folder = new AgentFolder(join(dataDir, "agents", id));
  const lock = folder.claim();
  const journal = new Journal(folder.journalFile);
  journal.change(() => {
    for (let turn = 0; turn < messages / 2; turn++) {
      journal.accept(`m${turn}`, `Task ${turn}. ${WORDS}`, { description: `Looks after ${id}` });
      journal.begin(journal.inbox.get(`m${turn}`));
      journal.end(`m${turn}`, { state: "answered", content: [{ text: `Reply ${turn}. ${WORDS}` }] });
    }
  });
  journal.close();
  lock.release();
}
