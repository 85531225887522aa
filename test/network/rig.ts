// The runner's proxy and the gateway's egress, joined by a real channel. The wire is a pretend internet: names resolve
// from a table, and whatever address is dialled, the connection goes to that port on loopback.
import { exec } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { onTestFinished } from "vitest";
import { serveEgress } from "../../src/gateway/egress/egress.ts";
import { runnerNetwork } from "../../src/gateway/egress/network.ts";
import { systemWire } from "../../src/gateway/egress/wire.ts";
import { openChannel } from "../../src/protocol/channel.ts";
import { startProxy } from "../../src/runner/proxy/proxy.ts";
import { loadCaller } from "../../src/settings/load.ts";

export const PUBLIC_ADDRESS = "93.184.215.14";

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "csa-network-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function callerWith(env = {}) {
  const home = env.HOME ?? scratch();
  return loadCaller(home, { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1", ...env });
}

/** Starts a server, or one made from a request handler, for this test. Resolves with its port. */
export async function listen(handler, address = "127.0.0.1") {
  const server = typeof handler === "function" ? createServer(handler) : handler;
  await once(server.listen(0, address), "listening");
  onTestFinished(() => void server.close().closeAllConnections?.());
  return server.address().port;
}

export function startGateway({ network = "public", env = {}, dns = {}, own = [] } = {}) {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const host = openChannel(up, down, {});
  const runner = openChannel(down, up, { ping: () => "pong" });
  onTestFinished(() => host.close(new Error("the test ended")));
  const seen = { visits: [], lookups: [], dialled: [] };
  const policy = { caller: callerWith(env), network };
  const wire = {
    async resolve(name) {
      seen.lookups.push(name);
      const answer = name in dns ? dns[name] : [PUBLIC_ADDRESS];
      if (!answer) throw new Error(`getaddrinfo ENOTFOUND ${name}`);
      return typeof answer === "function" ? answer() : answer;
    },
    dial(addresses, port, signal) {
      seen.dialled.push(...addresses);
      return systemWire.dial(["127.0.0.1"], port, signal);
    },
    ownAddresses: () => own,
  };
  serveEgress(host.tunnel, { current: () => policy, onVisit: (visit) => seen.visits.push(visit), wire });
  return { ...seen, policy, host, runner };
}

export async function startRig({ proxied = undefined, ...options } = {}) {
  const gateway = startGateway(options);
  const { policy, runner } = gateway;
  const configure = () =>
    startProxy(runner.tunnel, {
      ...runnerNetwork(policy.network, policy.caller),
      ...(proxied === false && { proxied }),
    });
  const proxy = await configure();
  onTestFinished(() => proxy.close());
  const cwd = scratch();
  const author = { GIT_AUTHOR_NAME: "A", GIT_COMMITTER_NAME: "A", EMAIL: "a@example.com" };
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    ...author,
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /^GIT_CONFIG_(KEY|VALUE)_/.test(name))),
    ...proxy.env,
  };
  /** Runs a command as the agent would, and resolves with all that it printed. */
  const sh = (command) =>
    new Promise((resolve) => exec(`exec 2>&1; ${command}`, { cwd, env }, (_error, output) => resolve(output.trim())));
  return { ...gateway, proxy, configure, sh, cwd };
}
