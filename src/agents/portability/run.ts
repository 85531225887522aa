// One message for the agent in a folder, with no host and no container.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Models } from "../../gateway/models/models.ts";
import { realPath } from "../../lib/paths.ts";
import type { Caller } from "../../settings/caller.ts";
import { defaultDataDir } from "../../settings/locations.ts";
import { requireModel } from "../credentials.ts";
import type { AgentFolder } from "../folder.ts";
import type { Journal } from "../journal/journal.ts";
import { AgentRecord } from "../record.ts";
import { LocalSandbox } from "../runtime/local-sandbox.ts";
import { Worker } from "../runtime/worker.ts";
import type { Entry } from "../schemas.ts";
import { Seal } from "./seal.ts";

export interface RunRequest {
  folder: AgentFolder;
  message: string;
  model?: string;
  systemPrompt?: string;
  caller: Caller;
  /** Cancels the message. */
  signal: AbortSignal;
  onEntry(entry: Entry): void;
  onNote(text: string): void;
}

/** Gives the entry that ended the message: its reply, or why there is none. */
export async function runHere(request: RunRequest): Promise<Entry> {
  const { folder, caller, signal, onNote } = request;
  const record = new AgentRecord(folder, (entries) => entries?.().forEach(request.onEntry));
  // Asked first, so that a missing key leaves no new folder behind.
  if (!folder.hasJournal()) requireModel({ model: request.model }, [caller]);
  record.claim();
  try {
    const { journal } = record;
    new Seal(caller.settings.data_dir ?? defaultDataDir(caller.env)).adopt(journal, undefined, caller.settings);
    const profile = journal.profile();
    const model = requireModel({ ...profile, model: request.model ?? profile.model }, [caller]);
    if (request.systemPrompt !== undefined) folder.write("system_prompt.txt", request.systemPrompt);
    if (journal.inbox.hasPending()) onNote("The agent has unfinished messages, and takes those first.");
    if (profile.network && profile.network !== "public") onNote("Its `network` setting cannot limit commands here.");
    const id = randomUUID();
    journal.accept(id, request.message, { model: model.choice.model });

    await work(journal, request, model).catch((error) => {
      if (!signal.aborted) throw error;
      journal.cancelPending("the user interrupted this task.");
    });
    record.overview().problems?.forEach(onNote);
    const last = journal.entries.of(id, "last") as Entry;
    journal.markRead(last.seq);
    return last;
  } finally {
    record.close();
    record.release();
  }
}

async function work(journal: Journal, request: RunRequest, model: ReturnType<typeof requireModel>): Promise<void> {
  const { folder, caller, signal, onNote } = request;
  const kitDir = realPath(mkdtempSync(join(tmpdir(), "csa-kit-")));
  const sandbox = new LocalSandbox(folder.workspace, kitDir);
  const worker = new Worker({
    id: "agent",
    folder,
    journal,
    sandbox,
    models: new Models(),
    emit: (event) => event.type === "retry" && onNote(`Trying the model again: ${event.reason}`),
  });
  try {
    for (const messageId of journal.inbox.pendingIds()) {
      await worker.complete({ messageId, caller, model, waitForEngine: false, signal, onDetail() {} });
    }
  } finally {
    worker.close();
    await sandbox.stop();
    rmSync(kitDir, { recursive: true, force: true });
  }
}
