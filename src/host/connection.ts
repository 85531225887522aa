// Finds the data directory's host, starts one if there is none, and replaces one that is older than this front end.
import { randomUUID } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import { Agent, type IncomingMessage, request } from "node:http";
import { join, parse } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../lib/errors.ts";
import { type Build, currentBuild, packageFile } from "../lib/package.ts";
import type { Env } from "../settings/locations.ts";
import { HOST_FLAGS, HOST_VARIABLES } from "./memory.ts";
import { type Greeting, type HostAddress, proofOf, readAddress } from "./wire.ts";

const START_MS = 45_000;
const GREETING_MS = 10_000;

/** Connections to one host that has proved itself. */
export class Connection {
  private readonly agent = new Agent({ keepAlive: true, noDelay: true });

  constructor(readonly address: HostAddress) {}

  /** Rejects without sending anything if the host's process is gone. */
  post(path: string, body: unknown, signal?: AbortSignal): Promise<IncomingMessage> {
    const { pid, port, token } = this.address;
    return new Promise((resolve, reject) => {
      process.kill(pid, 0);
      const headers = { authorization: `Bearer ${token}` };
      request({ host: "127.0.0.1", port, path, method: "POST", headers, agent: this.agent, signal }, resolve)
        .on("error", reject)
        .end(JSON.stringify(body));
    });
  }

  /** Resolves when the host's process has ended. */
  async stopHost(): Promise<void> {
    const response = await this.post("/stop", {}).catch(() => undefined);
    if (response) await new Promise((resolve) => response.on("error", resolve).on("close", resolve).resume());
  }

  close(): void {
    this.agent.destroy();
  }
}

export async function findHost(dataDir: string): Promise<{ connection: Connection; build: Build } | undefined> {
  const address = readAddress(dataDir);
  if (!address) return undefined;
  const challenge = randomUUID();
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { host: "127.0.0.1", port: address.port, path: `/hello/${challenge}`, agent: false };
      request({ ...options, signal: AbortSignal.timeout(GREETING_MS) }, resolve)
        .on("error", reject)
        .end();
    });
    const { proof, ...build } = (await json(response)) as Greeting;
    return proof === proofOf(address, challenge) ? { connection: new Connection(address), build } : undefined;
  } catch {
    return undefined;
  }
}

export async function connect(dataDir: string, cwd: string, env: Env): Promise<Connection> {
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; ) {
    const found = await findHost(dataDir);
    if (found && !(await isOutdated(found.build))) return found.connection;
    await found?.connection.stopHost();
    // A host that is starting or leaving holds the lock, and has no event to wait for.
    if (!(await startHost(dataDir, cwd, env))) await sleep(50);
  }
  throw new UserError("unavailable", `The host for ${dataDir} does not answer. See ${join(dataDir, "host.log")}.`);
}

async function isOutdated(host: Build): Promise<boolean> {
  const ours = currentBuild();
  if (host.version === ours.version) return host.built_at < ours.built_at;
  return (await import("semver/functions/lt.js")).default(host.version, ours.version);
}

/** Whether the host that it started is the one that now serves. */
async function startHost(dataDir: string, cwd: string, env: Env): Promise<boolean> {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  } catch (cause) {
    const advice = "Set CONTAINERIZED_STRANDS_DATA_DIR to a folder that you can write to.";
    throw new UserError("invalid", `Cannot make the data directory: ${messageOf(cause)}. ${advice}`, { cause });
  }
  const { spawn } = await import("node:child_process");
  const child = spawn(process.execPath, [...HOST_FLAGS, packageFile("bin/host.js"), realpathSync(dataDir), cwd], {
    cwd: parse(dataDir).root,
    env: { ...HOST_VARIABLES, ...env },
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  try {
    return await new Promise((resolve, reject) => {
      const fail = (why: string): void => reject(new UserError("unavailable", `The host did not start. ${why}`));
      child.on("message", ({ error }: { error?: string }) => (error ? fail(error) : resolve(true)));
      child.on("error", (error) => fail(error.message));
      child.on("close", (code) => (code ? fail(`See ${join(dataDir, "host.log")}.`) : resolve(false)));
    });
  } finally {
    if (child.connected) child.disconnect();
    child.unref();
  }
}
