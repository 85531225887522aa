import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import yazl from "yazl";
import { packageFile } from "../../src/lib/package.ts";
import { startGitHub } from "../support/github-server/index.ts";
import { sharedWorld } from "../support/use-world.ts";

const world = sharedWorld();
const TEMPLATE = packageFile("templates/agent.yml");
const artifacts = [];
const storageRequests = [];
let github;
let failures = 0;

/** The other origin that GitHub sends downloads to. */
const storage = createServer((request, response) => {
  storageRequests.push(request.headers);
  if (failures-- > 0) response.writeHead(failures % 2 ? 503 : 403).end();
  else response.end(artifacts[request.url.slice(1)].bytes);
});

beforeAll(async () => {
  github = await startGitHub();
  await once(storage.listen(0, "127.0.0.1"), "listening");
  github.intercept = ({ url, headers }, response) => {
    if (!headers.authorization?.endsWith(github.token)) return false;
    const { pathname, searchParams } = new URL(url, github.origin);
    const [found, run, id] = /widgets\/actions(?:\/runs\/(\d+))?\/artifacts(?:\/(\d+)\/zip)?$/.exec(pathname) ?? [];
    if (!found) return false;
    if (id) return response.writeHead(302, { location: `http://127.0.0.1:${storage.address().port}/${id}` }).end();
    const name = searchParams.get("name");
    const all = artifacts.filter((one) => (!run || one.workflow_run.id === +run) && (!name || one.name === name));
    // One a page, so that paging is needed.
    const page = Number(searchParams.get("page") ?? 1);
    searchParams.set("page", page + 1);
    const link = page < all.length ? { link: `<${github.origin}${pathname}?${searchParams}>; rel="next"` } : {};
    const shown = all.slice(page - 1, page).map(({ bytes: _, ...artifact }) => artifact);
    response.writeHead(200, { "content-type": "application/json", ...link });
    return response.end(JSON.stringify({ total_count: all.length, artifacts: shown }));
  };
});
afterAll(() => {
  github.close();
  storage.close();
});

/** Stores a file as `actions/upload-artifact` does: in a zip of its own. */
async function upload(name, run, file, { from = 1, ...more } = {}) {
  const zip = new yazl.ZipFile();
  zip.addFile(file, "agent.zip");
  zip.end();
  const bytes = Buffer.concat(await zip.outputStream.toArray());
  const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  const workflow_run = { id: run, repository_id: 1, head_repository_id: from };
  const created_at = new Date(run * 1000).toISOString();
  artifacts.push({ id: artifacts.length, name, bytes, digest, expired: false, created_at, workflow_run, ...more });
}

/** Runs the template's own scripts after the install, as a runner would. Gives the summary and the snapshot. */
async function dispatch(run, inputs) {
  const csa = world.write("bin/csa", `#!/bin/sh\nexec ${process.execPath} ${packageFile("bin/cli.js")} "$@"\n`);
  chmodSync(csa, 0o755);
  const temp = mkdtempSync(join(world.root, "runner-"));
  const context = { inputs, github: { token: github.token }, secrets: world.env, vars: world.env };
  const expand = (env = {}) =>
    JSON.parse(JSON.stringify(env), (_, value) =>
      typeof value === "string" ? value.replace(/\$\{\{ (\w+)\.(\w+) \}\}/, (_, a, b) => context[a][b] ?? "") : value,
    );
  const { GITHUB_API_URL, GITHUB_REPOSITORY } = github.env;
  const machine = { GITHUB_API_URL, GITHUB_REPOSITORY, RUNNER_TEMP: temp, GITHUB_STEP_SUMMARY: join(temp, "summary") };
  const job = parse(readFileSync(TEMPLATE, "utf8")).jobs.agent;
  for (const step of job.steps.filter(({ run, name }) => run && name !== "Install")) {
    const PATH = `${dirname(csa)}:${world.env.PATH}`;
    const env = { ...world.env, ...machine, PATH, ...expand(job.env), ...expand(step.env) };
    await promisify(execFile)("bash", ["-eo", "pipefail", "-c", step.run], { env, cwd: world.cwd });
  }
  const { name, path } = job.steps.at(-1).with;
  const snapshot = path.replace(/\$\{\{ runner.temp \}\}/, temp);
  await upload(name, run, snapshot);
  return { summary: readFileSync(machine.GITHUB_STEP_SUMMARY, "utf8"), snapshot };
}

function pull(args, variables = { GH_TOKEN: github.token }) {
  const target = mkdtempSync(join(world.root, "pulled-"));
  const env = {
    ...world.env,
    PATH: join(world.cwd, "gh-bin"),
    GITHUB_API_URL: github.env.GITHUB_API_URL,
    ...variables,
  };
  return world.cli(["pull", "--repo", "acme/widgets", "--data-dir", target, "--json", ...args], { env });
}

test("the workflow template passes actionlint", () => {
  expect(execFileSync(packageFile("test/portability/actionlint"), [TEMPLATE], { encoding: "utf8" })).toBe("");
}, 300_000);

test("the workflow continues from an earlier run, and its message stays data", async () => {
  await dispatch(1, { message: "$ echo first > log; chmod +x log" });
  const message = `--help "; touch pwned; $(touch pwned) \`touch pwned\`\n$ test -x log && cat log`;
  const { summary, snapshot } = await dispatch(2, { message, continue_from: "1" });
  expect(summary).toMatch(/^done: first/);
  expect(world.model.requests.at(-1).messages.at(-3).content).toEqual([{ text: message }]);
  expect(existsSync(join(world.cwd, "pwned"))).toBe(false);

  await upload("agent", 3, snapshot, { from: 2 });
  await upload("agent", 4, snapshot, { expired: true });
  await upload("logs", 2, snapshot, { digest: "sha256:00" });
});

test("pull takes the repository's own newest artifact, and the token does not follow the redirect", async () => {
  failures = 2;
  expect(JSON.parse((await pull(["--artifact", "agent"])).stdout)).toMatchObject({ artifact_id: 1 });
  expect(storageRequests.length).toBeGreaterThan(1);
  expect(JSON.stringify(storageRequests)).not.toContain(github.token);
});

test("a failure of the storage service is not blamed on the token", async () => {
  failures = 3;
  expect((await pull(["--run-id", "1"])).stderr).toContain("storage service answered 403");
});

test("the token comes from the flag, the environment or gh", async () => {
  expect((await pull(["--run-id", "1"], {})).stderr).toContain("needs a token");
  chmodSync(world.write("gh-bin/gh", `#!/bin/sh\n[ "$1 $2" = "auth token" ] && echo ${github.token}\n`), 0o755);
  expect(await pull(["--run-id", "1"], {})).toMatchObject({ code: 0 });
  expect((await pull(["--run-id", "1"], { GITHUB_TOKEN: "wrong" })).stderr).toContain("rejected the token");
  expect(await pull(["--run-id", "3", "--token", github.token], { GITHUB_TOKEN: "wrong" })).toMatchObject({ code: 0 });
});

test("pull names a wrong flag before it asks about replacing anything", async () => {
  world.write("occupied/workspace/notes.txt", "mine");
  const { stderr } = await world.cli(["pull", "--repo", "widgets", "--run-id", "1", "--data-dir", "occupied"]);
  expect(stderr).toContain("Write --repo as OWNER/REPO.");
});

test.each([
  [["--run-id", "2"], "several artifacts"],
  [["--run-id", "4"], "not expired"],
  [["--artifact", "nope"], "no artifact named nope"],
  [["--artifact", "logs"], "digest"],
])("pull %j fails with its cause", async (args, cause) => {
  expect(await pull(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
});
