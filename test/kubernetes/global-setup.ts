import { readFileSync, writeFileSync } from "node:fs";
import { packageFile } from "../../src/lib/package.ts";
import { AGENT_IMAGE, clusterFile, clusterVariables, exec, kubectl, NAMESPACE } from "./cluster.ts";

/** The base's own host waits for its image and its Secret, which in-cluster.cluster.ts gives it. */
export default async function deployTheBase() {
  await Promise.all([exec("cluster-load", [AGENT_IMAGE]), kubectl(["apply", "-k", packageFile("deploy/kubernetes")])]);
  const config = JSON.parse(readFileSync(clusterFile("admin.json"), "utf8"));
  config.users[0].user = { token: await kubectl(["create", "token", "csa-host", "--namespace", "csa"]) };
  config.contexts[0].context.namespace = NAMESPACE;
  writeFileSync(clusterVariables().KUBECONFIG, JSON.stringify(config));
}
