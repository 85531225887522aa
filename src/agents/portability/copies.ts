// New agents made from old ones.
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { hasCode, UserError } from "../../lib/errors.ts";
import type { Caller } from "../../settings/caller.ts";
import type { Agent } from "../agent.ts";
import type { Agents } from "../agents.ts";
import { AgentFolder } from "../folder.ts";
import type { Journal } from "../journal/journal.ts";
import type { Waiting } from "../runtime/sandbox.ts";
import { fork } from "./fork.ts";
import { importPythonSession } from "./python-session.ts";
import { erase } from "./tree-writer.ts";
import { type Unpacked, unpack } from "./unpack.ts";

export interface NewAgent extends Unpacked {
  agent_id: string;
  data_dir: string;
}

export async function forkAgent(
  agents: Agents,
  source: Agent,
  { id, description }: { id: string; description?: string },
  caller: Caller,
  waiting: Waiting,
): Promise<NewAgent> {
  refuseTaken(agents, id);
  // Opening it is what imports a conversation of the Python host's.
  source.record.overview();
  await source.syncWorkspace(caller, undefined, waiting);
  const amend = (journal: Journal): void => {
    agents.seal.adopt(journal, source.id, caller.settings);
    const [profile, now] = [journal.profile(), new Date().toISOString()];
    journal.facts.set("profile", { ...profile, description: description ?? profile.description, created_at: now });
    journal.facts.set("last_activity", now);
    journal.facts.set("news", 0);
    journal.facts.remove("applied");
    journal.ledger.clear();
    agents.seal.renew(journal, id);
  };
  return create(agents, id, caller, (staging) => fork(source.folder, staging, amend, waiting));
}

/** An agent of that id is deleted only once the snapshot has unpacked whole. */
export function restoreAgent(
  agents: Agents,
  archive: string,
  { id, replace }: { id: string; replace: boolean },
  caller: Caller,
  waiting: Waiting,
): Promise<NewAgent> {
  return create(agents, id, caller, async (staging) => {
    const unpacked = await unpack(archive, staging, waiting);
    ensureJournal(new AgentFolder(staging));
    if (replace) await agents.delete(id, caller);
    return unpacked;
  });
}

/** The agent appears whole or not at all. */
async function create(
  agents: Agents,
  id: string,
  caller: Caller,
  fill: (staging: string) => Promise<Unpacked>,
): Promise<NewAgent> {
  const home = join(agents.directory.root, id);
  const staging = agents.directory.stage();
  try {
    const filled = await fill(staging);
    refuseTaken(agents, id);
    renameSync(staging, home);
    const agent = agents.get(id);
    agent.vetted(caller);
    agents.events.emit("event", { type: "agent", agent_id: id, agent: agent.summary() });
    return { agent_id: id, data_dir: home, ...filled };
  } catch (error) {
    await erase(staging);
    if (!hasCode(error, "ENOTEMPTY", "EEXIST", "ENOTDIR")) throw error;
    throw new UserError("conflict", `${home} is in the way. Move it, or choose another id.`);
  }
}

/** A conversation that cannot be imported must fail the restore, and not the first message. */
function ensureJournal(folder: AgentFolder): void {
  mkdirSync(folder.sessionDir, { recursive: true });
  if (!folder.hasJournal()) importPythonSession(folder);
}

function refuseTaken(agents: Agents, id: string): void {
  if (agents.find(id)) throw new UserError("conflict", `There is already an agent "${id}". Choose another id.`);
}
