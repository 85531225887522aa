import { statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import type { Caller } from "../../settings/caller.ts";
import { homeOf } from "../../settings/locations.ts";

/** The context of a host that runs in the cluster. No kubeconfig has it. */
export const IN_CLUSTER = "(in the cluster)";

/** All that decides which cluster a caller reaches, and as whom. */
export interface KubeconfigSource {
  /** In order of precedence. A new login changes `modified`. */
  files: { path: string; modified?: number }[];
  context?: string;
  namespace?: string;
  /** The API's address as a Pod is told it. */
  service?: { host: string; port: string };
}

export function kubeconfigSource({ cwd, env, settings }: Caller): KubeconfigSource {
  const paths = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(homeOf(env), ".kube", "config")];
  const files = paths
    .filter(Boolean)
    .map((path) => resolve(cwd, path))
    .map((path) => ({ path, modified: statSync(path, { throwIfNoEntry: false })?.mtimeMs }));
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = env;
  const { context, namespace } = settings.kubernetes;
  return { files, context, namespace, service: host ? { host, port } : undefined };
}
