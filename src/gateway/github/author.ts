import { execFile } from "node:child_process";
import { parse } from "node:path";
import { promisify } from "node:util";
import { Recent } from "../../lib/recent.ts";
import type { Caller } from "../../settings/caller.ts";
import { type Env, homeOf } from "../../settings/locations.ts";

type Identity = { name?: string; email?: string };

/** All that decides which git runs and which configuration it reads. */
const GIT_VARIABLES = /^(PATH|HOME|USERPROFILE|XDG_CONFIG_HOME|SYSTEMROOT|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/i;
const FRESH_MS = 60_000;

const identities = new Recent<{ identity: Promise<Identity>; readAt: number }>(64);

/** The variables that give an agent's commits an author: the user, or failing that the agent. */
export async function gitAuthorEnv({ env, settings }: Caller, agentId: string): Promise<Record<string, string>> {
  const forwarded = settings.auto_passthrough.forward_git;
  const configured = forwarded ? await cachedIdentity(env) : {};
  const name = (forwarded && env.GIT_AUTHOR_NAME) || configured.name || agentId;
  const email = (forwarded && env.GIT_AUTHOR_EMAIL) || configured.email || `${agentId}@agents.invalid`;
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** Only the first call waits for git. After that, an old answer is used while a new one is read. */
function cachedIdentity(env: Env): Promise<Identity> {
  const gitEnv = Object.fromEntries(Object.entries(env).filter(([name]) => GIT_VARIABLES.test(name)));
  const entry = identities.get(JSON.stringify(gitEnv), () => ({ identity: readIdentity(gitEnv), readAt: Date.now() }));
  if (Date.now() - entry.readAt > FRESH_MS) {
    entry.readAt = Date.now();
    void readIdentity(gitEnv).then((identity) => Object.assign(entry, { identity: Promise.resolve(identity) }));
  }
  return entry.identity;
}

async function readIdentity(env: Env): Promise<Identity> {
  // From the root folder, so that git reads no repository's configuration.
  const options = { env, cwd: parse(homeOf(env)).root, timeout: 5000, windowsHide: true };
  const asking = promisify(execFile)("git", ["config", "--null", "--get-regexp", "^user\\.(name|email)$"], options);
  // Git fails when neither is set, and may not be installed.
  const { stdout } = await asking.catch(() => ({ stdout: "" }));
  return Object.fromEntries(stdout.split("\0").map((entry) => entry.slice("user.".length).split("\n")));
}
