// What the user's `docker` command knows: its contexts and its registry logins.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, UserError } from "../../lib/errors.ts";
import { readTextIfPresent } from "../../lib/files.ts";
import { type Env, homeOf } from "../../settings/locations.ts";

interface ClientConfig {
  currentContext?: string;
  auths?: Record<string, { auth?: string; identitytoken?: string }>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
}

export interface RegistryLogin {
  serveraddress: string;
  username?: string;
  password?: string;
  identitytoken?: string;
}

const DOCKER_HUB = "https://index.docker.io/v1/";

export function clientFolder(env: Env): string {
  return env.DOCKER_CONFIG || join(homeOf(env), ".docker");
}

export function currentContext(env: Env): string | undefined {
  const name = env.DOCKER_CONTEXT || readConfig(env).currentContext;
  return name && name !== "default" ? name : undefined;
}

export function readContext(name: string, env: Env): { url: string | undefined; certificates: string } {
  const id = createHash("sha256").update(name).digest("hex");
  const contexts = join(clientFolder(env), "contexts");
  const meta = readJson<{ Endpoints?: { docker?: { Host?: string } } }>(join(contexts, "meta", id, "meta.json"));
  return { url: meta.Endpoints?.docker?.Host, certificates: join(contexts, "tls", id, "docker") };
}

/** What `docker login` stored for the image's registry. The engine's API expects the client to bring it. */
export async function registryLogin(image: string, env: Env): Promise<RegistryLogin | undefined> {
  const registry = /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.[1];
  const serveraddress = !registry || registry === "docker.io" ? DOCKER_HUB : registry;
  const { auths, credHelpers, credsStore } = readConfig(env);
  const helper = credHelpers?.[serveraddress] ?? credsStore;
  if (helper) return askHelper(helper, serveraddress, env);
  const { auth, identitytoken } = auths?.[serveraddress] ?? {};
  if (!auth) return undefined;
  const [username, ...password] = Buffer.from(auth, "base64").toString().split(":");
  return { serveraddress, username, password: password.join(":"), identitytoken };
}

async function askHelper(helper: string, serveraddress: string, env: Env): Promise<RegistryLogin | undefined> {
  const asked = promisify(execFile)(`docker-credential-${helper}`, ["get"], { env, timeout: 20_000 });
  asked.child.stdin?.on("error", () => {}).end(serveraddress);
  try {
    const { Username, Secret } = JSON.parse((await asked).stdout);
    if (Username === "<token>") return { serveraddress, identitytoken: Secret };
    return { serveraddress, username: Username, password: Secret };
  } catch {
    // A helper fails when it has no login, and a public image needs none.
    return undefined;
  }
}

function readConfig(env: Env): ClientConfig {
  return readJson<ClientConfig>(join(clientFolder(env), "config.json"));
}

function readJson<Content>(path: string): Partial<Content> {
  const text = readTextIfPresent(path, "Docker settings file")?.trim();
  try {
    return JSON.parse(text || "{}") ?? {};
  } catch (cause) {
    // The parser's message may quote the file, which holds logins.
    const place = /position \d+/.exec(messageOf(cause))?.[0];
    throw new UserError("invalid", `The Docker settings file ${path} is not valid JSON${place ? ` at ${place}` : ""}.`);
  }
}
