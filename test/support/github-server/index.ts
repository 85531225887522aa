// A stand-in for a GitHub Enterprise server with one private repository: its API and git, both demanding the token.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { createApi } from "./api.ts";
import { createRepository, git, serveGit } from "./git.ts";

/** `name` is what the server is called in its URLs, and `tls` its key and certificate. */
export async function startGitHub({
  files = { "README.md": "# Widgets\n" },
  name = "127.0.0.1",
  tls = undefined,
} = {}) {
  const root = mkdtempSync(join(tmpdir(), "csa-github-"));
  const token = `ghp_${randomUUID().replaceAll("-", "")}`;
  const login = Buffer.from(`x-access-token:${token}`).toString("base64");
  const state = { repository: "acme/widgets", issues: [], comments: [], reviews: [], reviewComments: [] };
  const bare = createRepository(root, state.repository, files);
  const api = createApi(state, (branch) => git(bare, "branch", "--list", branch) !== "");
  const serveApi = getRequestListener(api.fetch, { overrideGlobalObjects: false });

  const listener = (request, response) => {
    const { method, url, headers } = request;
    github.requests.push({ method, url, headers });
    if (github.intercept(request, response)) return;
    const isApi = url.startsWith("/api/");
    if (!(isApi ? [`token ${token}`, `Bearer ${token}`] : [`Basic ${login}`]).includes(headers.authorization)) {
      response.writeHead(401, { "content-type": "application/json", "www-authenticate": 'Basic realm="GitHub"' });
      response.end('{"message":"Bad credentials"}');
    } else if (isApi) serveApi(request, response);
    else serveGit(root, request, response);
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `${tls ? "https" : "http"}://${name}:${server.address().port}`;

  const github = {
    origin,
    token,
    /** The token as git sends it. */
    login,
    /** The settings that point the product at this server. */
    env: {
      CONTAINERIZED_AGENTS_GITHUB_TOKEN: token,
      GITHUB_API_URL: `${origin}/api/v3`,
      GITHUB_REPOSITORY: state.repository,
    },
    cloneUrl: `${origin}/${state.repository}.git`,
    state,
    add: api.add,
    requests: [],
    /** Replace it to answer requests in the server's place, returning something truthy for those. */
    intercept: (_request, _response): unknown => false,
    /** Runs git in the server's repository. */
    git: (...args) => git(bare, ...args),
    close() {
      server.close().closeAllConnections();
      rmSync(root, { recursive: true, force: true });
    },
  };
  return github;
}
