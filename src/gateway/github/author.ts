import { execFile } from "node:child_process";
import { parse } from "node:path";
import { promisify } from "node:util";
import type { Caller } from "../../settings/caller.ts";
import { type Env, homeOf } from "../../settings/locations.ts";

type Identity = { name?: string; email?: string };

/** All that decides which git runs and which configuration it reads. */
const GIT_VARIABLES = /^(PATH|HOME|USERPROFILE|XDG_CONFIG_HOME|SYSTEMROOT|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/i;
const FRESH_MS = 60_000;
const MAX_CACHED = 64;

const identities = new Map<string, { identity: Promise<Identity>; readAt: number }>();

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
  const key = JSON.stringify(gitEnv);
  const cached = identities.get(key);
  if (cached && Date.now() - cached.readAt < FRESH_MS) return cached.identity;
  if (identities.size >= MAX_CACHED) identities.clear();
  const reading = readIdentity(gitEnv);
  const entry = { identity: cached?.identity ?? reading, readAt: Date.now() };
  identities.set(key, entry);
  void reading.then(() => {
    entry.identity = reading;
  });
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
