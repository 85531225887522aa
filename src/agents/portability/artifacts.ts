// Finds and downloads a GitHub Actions artifact.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import * as z from "zod";
import { githubClient } from "../../gateway/github/client.ts";
import { githubApiUrl, githubServerUrl, TOKEN_REJECTED } from "../../gateway/github/urls.ts";
import { fetchFor } from "../../gateway/http.ts";
import { messageOf, UserError } from "../../lib/errors.ts";
import { PACKAGE } from "../../lib/package.ts";
import { parse } from "../../lib/validation.ts";
import type { Caller } from "../../settings/caller.ts";
import type { Waiting } from "../runtime/sandbox.ts";
import { checkLimits, explained, Pace } from "./pace.ts";

const ATTEMPTS = 3;
const MAX_LISTED = 1000;
const TOKEN_ADVICE = "Give --token, set GH_TOKEN, or sign in with `gh auth login`.";

const artifactSchema = z.object({
  id: z.int(),
  name: z.string(),
  expired: z.boolean(),
  created_at: z.string().nullish(),
  digest: z.string().nullish(),
  workflow_run: z.object({ repository_id: z.int().optional(), head_repository_id: z.int().optional() }).nullish(),
});
type Artifact = z.output<typeof artifactSchema>;

export interface ArtifactChoice {
  repo: string;
  runId?: string;
  artifact?: string;
  token?: string;
}

export function checkChoice({ repo, runId = "", artifact }: ArtifactChoice): void {
  if (!/^[\w-][\w.-]*\/(?!\.\.?$)[\w.-]+$/.test(repo)) throw new UserError("invalid", "Write --repo as OWNER/REPO.");
  if (!runId && !artifact) throw new UserError("invalid", "Give --run-id, --artifact, or both.");
  if (!/^\d*$/.test(runId)) throw new UserError("invalid", "--run-id is the number in the run's URL.");
}

/** Takes a choice that `checkChoice` has passed, and gives the name and id of what it saved in `file`. */
export async function pullArtifact(
  choice: ArtifactChoice,
  file: string,
  caller: Caller,
  waiting: Waiting,
): Promise<{ artifact: string; artifact_id: number }> {
  const signedIn = { ...caller, settings: { ...caller.settings, github_token: await findToken(choice, caller) } };
  const artifact = await findArtifact(choice, signedIn, waiting.signal).catch((error) => {
    throw messageOf(error) === TOKEN_REJECTED
      ? new UserError("invalid", `GitHub rejected the token. ${TOKEN_ADVICE}`)
      : error;
  });
  for (let attempt = 1; ; attempt++) {
    try {
      await download(choice.repo, artifact, file, signedIn, waiting);
      return { artifact: artifact.name, artifact_id: artifact.id };
    } catch (error) {
      const isFinal = error instanceof UserError || waiting.signal.aborted || attempt === ATTEMPTS;
      // `fetch` says only that it failed.
      const cause = (error instanceof TypeError && error.cause) || error;
      if (isFinal) throw explained(`Cannot download the artifact ${artifact.name}`, cause);
      await sleep(500 * attempt, undefined, { signal: waiting.signal });
    }
  }
}

async function findToken({ token }: ArtifactChoice, { settings, env }: Caller): Promise<string> {
  const askGh = (): Promise<string> =>
    promisify(execFile)("gh", ["auth", "token", "--hostname", githubServerUrl(settings).host], { env, timeout: 20_000 })
      .then(({ stdout }) => stdout)
      .catch(() => "");
  const found = (token || settings.github_token || env.GH_TOKEN || env.GITHUB_TOKEN || (await askGh())).trim();
  if (/^[!-~]+$/.test(found)) return found;
  throw new UserError("invalid", `GitHub needs a token for artifacts, even public ones. ${TOKEN_ADVICE}`);
}

async function findArtifact(
  { repo, runId, artifact: name }: ArtifactChoice,
  caller: Caller,
  signal: AbortSignal,
): Promise<Artifact> {
  const route = `GET /repos/${repo}/actions${runId ? `/runs/${runId}` : ""}/artifacts`;
  const all: Artifact[] = [];
  for await (const { data } of githubClient(caller, signal).paginate.iterator(route, { name, per_page: 100 })) {
    if (all.push(...parse(z.array(artifactSchema), data, "answer from GitHub")) >= MAX_LISTED) break;
  }
  // Anyone can upload an artifact of any name from a pull request, and a snapshot holds tools that will run.
  const own = all.filter(({ workflow_run: run }) => runId || run?.head_repository_id === run?.repository_id);
  const live = own
    .filter(({ expired }) => !expired)
    .sort((a, b) => (b.created_at ?? "").localeCompare(a.created_at ?? ""));
  const names = [...new Set(live.map((artifact) => artifact.name))];
  const where = runId ? `Run ${runId} of ${repo}` : repo;
  if (names.length > 1)
    throw new UserError("invalid", `${where} has several artifacts. Give --artifact: ${names.join(", ")}.`);
  if (live[0]) return live[0];
  const but = own.length > 0 ? " that has not expired" : all.length > 0 ? " but from forks, which need --run-id" : "";
  throw new UserError("not_found", `${where} has no artifact${name ? ` named ${name}` : ""}${but}.`);
}

/** GitHub redirects to a storage service, by a link that is good for a minute. `fetch` drops the token on the way. */
async function download(
  repo: string,
  artifact: Artifact,
  file: string,
  caller: Caller,
  waiting: Waiting,
): Promise<void> {
  const api = githubApiUrl(caller.settings).href.replace(/\/$/, "");
  const headers = { authorization: `Bearer ${caller.settings.github_token}`, "user-agent": PACKAGE.name };
  const url = `${api}/repos/${repo}/actions/artifacts/${artifact.id}/zip`;
  const { ok, status, body, redirected } = await fetchFor(caller)(url, { headers, signal: waiting.signal });
  if (!ok || !body) {
    await body?.cancel();
    if (redirected) throw new Error(`GitHub's storage service answered ${status}`);
    if (status >= 500 || status === 429) throw new Error(`the server answered ${status}`);
    const reason =
      status === 410 ? "it has expired" : `the server answered ${status}. The token needs \`actions: read\``;
    throw new UserError("invalid", `Cannot download the artifact ${artifact.name}: ${reason}.`);
  }
  const [hash, pace] = [createHash("sha256"), new Pace("Downloading", waiting)];
  await pipeline(async function* () {
    for await (const bytes of body) {
      hash.update(bytes);
      await pace.add(0, bytes.length);
      checkLimits("The artifact", 0, pace.bytes);
      yield bytes;
    }
  }, createWriteStream(file));
  const { digest } = artifact;
  if (digest?.startsWith("sha256:") && digest !== `sha256:${hash.digest("hex")}`) {
    throw new Error("its content does not match the digest that GitHub lists");
  }
}
