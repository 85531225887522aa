import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { isIPv6 } from "node:net";
import { dirname, join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { messageOf, UserError } from "../../lib/errors.ts";
import { readText, readTextIfPresent, writeAtomically } from "../../lib/files.ts";
import type { Caller } from "../../settings/caller.ts";
import { defaultDataDir } from "../../settings/locations.ts";
import { Api } from "./api.ts";
import { IN_CLUSTER, type KubeconfigSource } from "./kubeconfig-source.ts";
import { KubernetesEngine } from "./kubernetes-engine.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** Resolves once the cluster has let this caller read the namespace. */
export async function connect(source: KubeconfigSource, caller: Caller, owner: string): Promise<KubernetesEngine> {
  const config = loadConfig(source);
  const login = config.getCurrentUser()?.exec;
  // A login program, such as `aws eks get-token`, needs the caller's variables and not the host's.
  if (login)
    login.env = [...Object.entries(caller.env).map(([name, value]) => ({ name, value })), ...(login.env ?? [])];
  const namespace = source.namespace ?? config.getContextObject(config.currentContext)?.namespace ?? "default";
  const engine = new KubernetesEngine(new Api(config, namespace), owner, clusterMark(caller, owner));
  await engine.list();
  return engine;
}

/**
 * An owner's id follows its folder's path, which two machines on one cluster may share. What marks its objects there
 * must not, or each would take the other's workspaces for its own.
 */
function clusterMark({ settings, env }: Caller, owner: string): string {
  const folder = settings.data_dir ?? defaultDataDir(env);
  const file = join(folder, "cluster-id");
  let id = readTextIfPresent(file, "id")?.trim();
  if (!id) {
    id = randomBytes(6).toString("hex");
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeAtomically(file, id);
  }
  return `${owner}-${id}`;
}

/** As with kubectl, the first file to define a name wins. */
function loadConfig({ files, context, service }: KubeconfigSource): KubeConfig {
  const parts = files.filter(({ modified }) => modified !== undefined).map(({ path }) => readConfig(path));
  if (parts.length === 0 && service) return serviceAccountConfig(service);
  const paths = files.map(({ path }) => path).join(", ");
  if (parts.length === 0)
    throw new UserError("invalid", `There is no kubeconfig at ${paths}. Set KUBECONFIG to yours.`);

  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: parts.flatMap(({ clusters }) => clusters),
    users: parts.flatMap(({ users }) => users),
    contexts: parts.flatMap(({ contexts }) => contexts),
    currentContext: context ?? parts.find(({ currentContext }) => currentContext)?.currentContext ?? "",
  });
  if (config.getCurrentCluster()) return config;
  const known = config.contexts.map(({ name }) => name).join(", ") || "none";
  throw new UserError(
    "invalid",
    `The context "${config.currentContext}" names no cluster in ${paths}. ` +
      `Set CONTAINERIZED_AGENTS_KUBERNETES_CONTEXT to one that does (it has: ${known}).`,
  );
}

function readConfig(path: string): KubeConfig {
  const config = new KubeConfig();
  const text = readText(path, "kubeconfig");
  try {
    if (/^\s*[^#\s]/m.test(text)) config.loadFromString(text, { onInvalidEntry: "filter" });
  } catch (error) {
    // The lines after the first quote the file, which holds keys.
    throw new UserError("invalid", `Cannot read the kubeconfig ${path}: ${messageOf(error).split("\n")[0]}.`);
  }
  config.makePathsAbsolute(dirname(path));
  return config;
}

/** The library's own way reads the address from the host's variables, and not from the caller's. */
function serviceAccountConfig({ host, port }: { host: string; port: string }): KubeConfig {
  const name = IN_CLUSTER;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespace = readText(`${SERVICE_ACCOUNT}/namespace`, "service account's file");
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: [{ name, server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false }],
    users: [{ name, authProvider: { name: "tokenFile", config: { tokenFile: `${SERVICE_ACCOUNT}/token` } } }],
    contexts: [{ name, cluster: name, user: name, namespace }],
    currentContext: name,
  });
  return config;
}
