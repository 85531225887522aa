// Git's smart HTTP protocol, served by `git http-backend`.
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ISOLATED = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com"];
  return execFileSync("git", [...identity, ...args], { cwd, env: ISOLATED, encoding: "utf8", stdio: "pipe" }).trim();
}

/** Makes a bare repository with one commit on `main`, and returns its path. */
export function createRepository(root, name, files) {
  const work = join(root, "work", name);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(work, path)), { recursive: true });
    writeFileSync(join(work, path), content);
  }
  git(work, "init", "--initial-branch=main");
  git(work, "add", ".");
  git(work, "commit", "--message=Start");
  const bare = join(root, `${name}.git`);
  git(root, "clone", "--bare", work, bare);
  return bare;
}

export function serveGit(root, request, response) {
  const url = new URL(request.url, "http://server");
  const backend = spawn("git", ["http-backend"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: {
      ...ISOLATED,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "agent",
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: request.headers["git-protocol"],
    },
  });
  request.pipe(backend.stdin.on("error", () => {}));
  let head = Buffer.alloc(0);
  backend.stdout.on("data", function readHead(chunk) {
    head = Buffer.concat([head, chunk]);
    const end = head.indexOf("\r\n\r\n");
    if (end < 0) return;
    const lines = head.subarray(0, end).toString().split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers).write(head.subarray(end + 4));
    backend.stdout.off("data", readHead).pipe(response);
  });
}
