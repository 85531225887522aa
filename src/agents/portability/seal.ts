// A journal can come from anyone, so what it says an agent may reach and spend counts only under this data directory's
// seal: a signature over those settings, renewed with each message.
import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../lib/files.ts";
import type { Settings } from "../../settings/schema.ts";
import type { Journal } from "../journal/journal.ts";
import type { Profile } from "../schemas.ts";

const GRANTS = ["network", "image", "aws_profile", "aws_region", "budget", "repo", "repo_ref"] as const;

export class Seal {
  private readonly keyFile: string;
  private key?: string;

  /** The key lies among the agents' folders, so that it moves with them. */
  constructor(dataDir: string) {
    this.keyFile = join(dataDir, "agents", ".seal");
  }

  /** Whether the journal is as this data directory left it, for this agent or, with no id, for any. */
  private holds(journal: Journal, agentId?: string): boolean {
    const { agent, signature } = journal.facts.get("seal") ?? {};
    if (!agent || (agentId ?? agent) !== agent || !(this.key || existsSync(this.keyFile))) return false;
    return signature === this.sign(journal, agent);
  }

  renew(journal: Journal, agent: string): void {
    journal.facts.set("seal", { agent, signature: this.sign(journal, agent) });
  }

  /** Makes a journal from elsewhere safe to run here. One that is under this seal is left as it is. */
  adopt(journal: Journal, agentId: string | undefined, settings: Settings): void {
    if (this.holds(journal, agentId)) return;
    journal.checkFormat();
    if (!journal.facts.get("profile") && !journal.inbox.hasPending()) return;
    journal.change(() => {
      const before = journal.profile();
      const after = narrowed(before, settings);
      const lost = GRANTS.filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]));
      const aside = lost.filter((name) => !name.startsWith("repo")).map((name) => [name, before[name]]);
      journal.facts.set("profile", after);
      journal.facts.set("set_aside", { ...journal.facts.get("set_aside"), ...Object.fromEntries(aside) });
      journal.facts.remove("applied");
      journal.cancelPending("this task was still under way where the agent came from. Send it again to run it here.");
      if (agentId) this.renew(journal, agentId);
    });
  }

  private sign(journal: Journal, agent: string): string {
    if (!this.key && !existsSync(this.keyFile)) writeAtomically(this.keyFile, randomBytes(32).toString("hex"));
    this.key ??= readFileSync(this.keyFile, "utf8");
    const profile = journal.facts.get("profile");
    const signed = JSON.stringify([agent, ...GRANTS.map((name) => profile?.[name])]);
    return createHmac("sha256", this.key).update(signed).digest("hex");
  }
}

/** Keeps each setting that gives no more than a new agent would get. */
function narrowed(profile: Profile, settings: Settings): Profile {
  const { network, aws_region, budget, description, model, purpose, created_at } = profile;
  const caps = Object.entries(budget ?? {}).filter(([name, cap]) => cap <= settings.budget[name as "tokens"]);
  return {
    created_at,
    description,
    model,
    purpose,
    network: Array.isArray(network) || network === "none" || network === "public" ? network : undefined,
    // A region becomes part of the host name that gets the credentials.
    aws_region: /^[a-z0-9-]+$/.test(aws_region ?? "") ? aws_region : undefined,
    budget: budget && Object.fromEntries(caps),
  };
}
