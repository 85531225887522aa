import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Models } from "../../src/gateway/models/models.ts";
import { loadCaller } from "../../src/settings/load.ts";
import { startModelServer } from "../support/model-server/index.ts";

export const SHELL = {
  name: "shell",
  description: "Runs a command.",
  inputSchema: { type: "object", properties: { command: { type: "string" } } },
};

export const user = (...content) => ({ role: "user", content: content.map(asBlock) });
export const assistant = (...content) => ({ role: "assistant", content: content.map(asBlock) });
export const use = (toolUseId, more = {}) => ({ toolUse: { toolUseId, name: "shell", input: {}, ...more } });
export const result = (toolUseId, ...content) => ({
  toolResult: { toolUseId, status: "success", content: content.map(asBlock) },
});

function asBlock(block) {
  return typeof block === "string" ? { text: block } : block;
}

/** A caller with an empty home of its own, who never asks for instance metadata. */
export function callerWith(env = {}, files = {}) {
  const home = mkdtempSync(join(tmpdir(), "csa-models-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const caller = loadCaller(home, {
    HOME: home,
    PATH: process.env.PATH,
    AWS_EC2_METADATA_DISABLED: "true",
    CONTAINERIZED_AGENTS_MODEL_RETRY_SECONDS: "0.001",
    ...env,
  });
  for (const [path, content] of Object.entries(files)) writeAtHome(caller, path, content);
  return caller;
}

export function writeAtHome(caller, path, content) {
  mkdirSync(dirname(join(caller.cwd, path)), { recursive: true });
  writeFileSync(join(caller.cwd, path), content);
}

export async function modelServer() {
  const server = await startModelServer();
  onTestFinished(() => server.close());
  return server;
}

/** Serves `answer(request, body)`, which returns `[status, body, headers?]`. Resolves to its URL. */
export async function plainServer(answer) {
  const server = createServer(async (request, response) => {
    const [status, body, headers] = await answer(request, await text(request));
    response
      .writeHead(status, headers)
      .end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export async function open(caller, choice = {}, models = new Models()) {
  const model = await models.get(caller, { model: caller.settings.model, ...choice });
  const call = (messages = [user("hello")], { system = "Be brief.", tools = [SHELL], ...options } = {}) =>
    model.call({ system, messages, tools }, { signal: new AbortController().signal, ...options });
  return { model, call };
}

export async function setUp(provider, env = {}) {
  const server = await modelServer();
  const caller = callerWith({ ...server.env(provider), ...env });
  return { server, caller, ...(await open(caller)) };
}
