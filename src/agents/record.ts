import { statSync } from "node:fs";
import { messageOf, UserError } from "../lib/errors.ts";
import type { Lock } from "../lib/sqlite.ts";
import { type AgentFolder, refuseLink } from "./folder.ts";
import { Journal } from "./journal/journal.ts";
import { type Overview, overviewOf, unreadableOverview } from "./journal/overview.ts";
import { hasPythonSession, importPythonSession } from "./portability/python-session.ts";
import type { Entry } from "./schemas.ts";

const CLOSE_AFTER_MS = 5000;

/** An overview, and the state of the journal's file that it was taken from. */
export interface IndexEntry {
  stamp: string;
  overview: Overview;
}

/** An agent's journal, open only while it is in use, and its overview, read again only after a change. */
export class AgentRecord {
  private open?: Journal;
  private inode?: number;
  private lock?: Lock;
  private closer?: NodeJS.Timeout;
  private known?: Overview;
  private stamp?: string;

  constructor(
    private readonly folder: AgentFolder,
    private readonly onCommit: (entries?: () => Entry[]) => void,
    indexed?: IndexEntry,
  ) {
    if (indexed?.stamp === folder.stamp()) ({ overview: this.known, stamp: this.stamp } = indexed);
  }

  get claimed(): boolean {
    return this.lock !== undefined;
  }

  /** The same as the overview's, without reading the rest of it. */
  get processing(): boolean {
    return this.lock && this.open ? this.open.inbox.hasPending() : this.overview().processing;
  }

  /** Good until the next `await`, or for as long as the folder is claimed. */
  get journal(): Journal {
    if (!this.lock) this.dropIfReplaced();
    if (!this.open) {
      if (!this.folder.hasJournal() && hasPythonSession(this.folder)) importPythonSession(this.folder);
      if (!this.lock && !this.folder.hasJournal()) {
        throw new UserError("not_found", `The agent's folder ${this.folder.path} is missing, or has no journal.`);
      }
      // Another process, such as `csa run`, may have written since.
      this.known = undefined;
      this.open = new Journal(refuseLink(this.folder.journalFile), (entries) => {
        this.known = undefined;
        this.onCommit(entries);
      });
      this.inode = statSync(this.folder.journalFile).ino;
    }
    if (!this.lock) this.closeLater();
    return this.open;
  }

  overview(): Overview {
    if (this.known) return this.known;
    const wasOpen = this.open;
    try {
      this.known = overviewOf(this.journal);
      if (!wasOpen && !this.lock) this.close();
      return this.known;
    } catch (error) {
      return unreadableOverview(messageOf(error));
    }
  }

  claim(): void {
    if (this.lock) return;
    this.lock = this.folder.claim();
    this.dropIfReplaced();
    this.known = undefined;
    clearTimeout(this.closer);
  }

  release(): void {
    this.lock?.release();
    this.lock = undefined;
    this.closeLater();
  }

  /** Returns what the index may keep. */
  close(): IndexEntry | undefined {
    clearTimeout(this.closer);
    if (this.open) {
      this.open.close();
      this.open = undefined;
      this.stamp = this.folder.stamp();
    }
    return this.known && this.stamp ? { stamp: this.stamp, overview: this.known } : undefined;
  }

  /** `csa restore` puts another file under the journal's name. */
  private dropIfReplaced(): void {
    if (this.open && statSync(this.folder.journalFile, { throwIfNoEntry: false })?.ino !== this.inode) this.close();
  }

  private closeLater(): void {
    clearTimeout(this.closer);
    this.closer = setTimeout(() => {
      // What was known may be stale: a journal that is not claimed can have another writer.
      this.known = undefined;
      if (this.open) this.overview();
      this.close();
    }, CLOSE_AFTER_MS).unref();
  }
}
