import type { Usage } from "../../gateway/models/model.ts";
import type { RunnerReport } from "../../protocol/calls.ts";
import type { Choices, Profile } from "../schemas.ts";
import type { JournalDatabase } from "./database.ts";

/** The latest of each of these is kept, so that no question about an agent has to read its history. */
interface Known {
  profile: Profile;
  usage: Usage;
  last_activity: string;
  /** How the last turn ended. */
  outcome: { preview: string; error?: string; capped?: boolean };
  /** The last reply or failure, and how far the user has read. */
  news: number;
  read: { seq: number; at: string };
  report: RunnerReport;
  /** The clone in the workspace: its own branch, and the commit that it started on. */
  checkout: { branch: string; base: string; problem?: string };
  /** Where `apply_changes` left each branch, by repository and name. */
  applied: Record<string, string>;
  seal: { agent: string; signature: string };
  /** Settings that came with the folder from elsewhere, and do not apply here. */
  set_aside: Choices;
}

export class Facts {
  constructor(private readonly database: JournalDatabase) {}

  get<Name extends keyof Known>(name: Name): Known[Name] | undefined {
    const row = this.database.get<{ json: string }>("SELECT json FROM facts WHERE name = ?", name);
    return row && JSON.parse(row.json);
  }

  set<Name extends keyof Known>(name: Name, value: Known[Name]): void {
    this.database.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, JSON.stringify(value));
  }

  remove(name: keyof Known): void {
    this.database.run("DELETE FROM facts WHERE name = ?", name);
  }
}
