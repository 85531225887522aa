// The cluster of scripts/dev-cluster, as its administrator and as the host's service account.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

export const AGENT_IMAGE = "localhost/csa-test/agent:1";
export const HOST_IMAGE = "localhost/csa-test/host:1";
export const NAMESPACE = "csa-agents";

export const exec = promisify(execFile);

export function clusterFile(name) {
  if (!process.env.CSA_CLUSTER_DIR) throw new Error("This needs a cluster. Run `npm run test:kubernetes`.");
  return join(process.env.CSA_CLUSTER_DIR, name);
}

/** Runs kubectl as the administrator, by default in the agents' namespace. `input` is an object for its stdin. */
export async function kubectl(args, input = undefined) {
  const namespace = ["--namespace", "-k", "-f"].some((flag) => args.includes(flag)) ? [] : ["--namespace", NAMESPACE];
  const running = exec("kubectl", ["--cache-dir", clusterFile("kubectl"), ...namespace, ...args]);
  running.child.stdin.end(input && JSON.stringify(input));
  return (await running).stdout.trim();
}

/** The variables that put agents on the cluster, with no more rights than deploy/kubernetes gives a host. */
export function clusterVariables() {
  return {
    KUBECONFIG: clusterFile("host.json"),
    CONTAINERIZED_AGENTS_ENGINE: "kubernetes",
    CONTAINERIZED_AGENTS_KUBERNETES_IMAGE: AGENT_IMAGE,
  };
}

/** As `kubectl drain` does to each Pod of a node. */
export function evict(name) {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
  return kubectl(["create", "--raw", `/api/v1/namespaces/${NAMESPACE}/pods/${name}/eviction`, "-f", "-"], eviction);
}

export function nodeAddress() {
  return kubectl(["get", "node", "node", "-o", "jsonpath={.status.addresses[0].address}"]);
}
