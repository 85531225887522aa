import { readFileSync, writeFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { packageFile } from "../../src/lib/package.ts";
import { AGENT_IMAGE, clusterFile, clusterVariables, exec, HOST_IMAGE, kubectl, NAMESPACE } from "./cluster.ts";

/** All of it but the host itself, which in-cluster.cluster.ts adds with its image and its Secret. */
async function applyBase() {
  const objects = parseAllDocuments(await kubectl(["kustomize", packageFile("deploy/kubernetes")])).map((one) =>
    one.toJS(),
  );
  const items = objects.filter(({ kind }) => kind !== "StatefulSet");
  await kubectl(["apply", "-f", "-"], { apiVersion: "v1", kind: "List", items });
}

export default async function prepareTheCluster() {
  await Promise.all([exec("cluster-load", [AGENT_IMAGE, HOST_IMAGE]), applyBase()]);
  const config = JSON.parse(readFileSync(clusterFile("admin.json"), "utf8"));
  config.users[0].user = { token: await kubectl(["create", "token", "csa-host", "--namespace", "csa"]) };
  config.contexts[0].context.namespace = NAMESPACE;
  writeFileSync(clusterVariables().KUBECONFIG, JSON.stringify(config));
}
