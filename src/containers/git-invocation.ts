import { githubServerUrl } from "../gateway/github/urls.ts";
import type { Caller } from "../settings/caller.ts";
import type { Env } from "../settings/locations.ts";

/** A front end that a git hook started has these, and they would lead git to another repository. */
const LOCATING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;

/** Settings that have git offer the token in `variable` to this one server, whatever the redirects. */
export function tokenSettings(origin: string, variable: string): string[] {
  const helper = `!f() { echo username=x-access-token; echo "password=$${variable}"; }; f`;
  return [`credential.${origin}.helper=`, `credential.${origin}.helper=${helper}`];
}

/** How to run git on this machine: as the caller, with their credentials, and with nobody to answer it. */
export function gitInvocation({ env, settings }: Caller): { options: string[]; env: Env } {
  const signIn = settings.github_token ? tokenSettings(githubServerUrl(settings).origin, "CSA_GITHUB_TOKEN") : [];
  return {
    // The files are for Linux, whatever this machine is.
    options: [...signIn, "core.autocrlf=false"].flatMap((setting) => ["-c", setting]),
    env: {
      GIT_HTTP_LOW_SPEED_LIMIT: "1",
      GIT_HTTP_LOW_SPEED_TIME: "300",
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATING.test(name))),
      CSA_GITHUB_TOKEN: settings.github_token,
      GIT_TERMINAL_PROMPT: "0",
      // A repository's own files could point LFS at any server.
      GIT_LFS_SKIP_SMUDGE: "1",
    },
  };
}
