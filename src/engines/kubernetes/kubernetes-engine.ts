import { posix } from "node:path";
import type { Readable } from "node:stream";
import type { V1PersistentVolumeClaim, V1Pod } from "@kubernetes/client-node";
import { hasCode, UserError } from "../../lib/errors.ts";
import type { Settings } from "../../settings/schema.ts";
import {
  type Container,
  type ContainerProcess,
  type ContainerSpec,
  type Engine,
  type EngineEvent,
  type ExecOptions,
  type Labels,
  OWNER_LABEL,
} from "../engine.ts";
import { drain, feed } from "../tar-process.ts";
import type { Api, Objects, Selector } from "./api.ts";
import { followEvents } from "./events.ts";
import { startProcess } from "./exec.ts";
import { IN_CLUSTER } from "./kubeconfig-source.ts";
import {
  CONTAINER,
  claimManifest,
  claimSpec,
  PREPARED_ANNOTATION,
  podManifest,
  specAnnotation,
  specOf,
} from "./manifests.ts";
import { ranOutOfMemory } from "./memory.ts";
import { exitReason, hasEnded, hasNoProcess, isRunning } from "./pod-state.ts";
import { createPod, deleteAndWait, type Starting, untilRunning } from "./pods.ts";

/** A container is a claim that carries its spec, and a Pod of the same name while it runs. The host keeps no state. */
export class KubernetesEngine implements Engine {
  readonly kind = "kubernetes";
  readonly sharesFiles = false;
  readonly endpoint: string;
  private readonly selector: Selector;

  /** `mark` is the owner label's value. */
  constructor(
    private readonly api: Api,
    readonly owner: string,
    private readonly mark: string,
  ) {
    this.endpoint = api.endpoint;
    this.selector = { labelSelector: `${OWNER_LABEL}=${mark}` };
  }

  renew(newer: KubernetesEngine): void {
    this.api.config = newer.api.config;
  }

  /** A list would not do: that of a missing namespace is merely empty. */
  async check({ kubernetes }: Settings): Promise<void> {
    await this.createClaim({ metadata: { name: "csa-doctor" }, spec: claimSpec(kubernetes) }, { dryRun: "All" });
  }

  async create(spec: ContainerSpec): Promise<Container> {
    const claim = await this.createClaim(claimManifest(spec, this.mark)).catch(async (error) => {
      if (!hasCode(error, "conflict") || !/already exists/.test(error.message) || (await this.inspect(spec.name)))
        throw error;
      throw new UserError(
        "conflict",
        `Another host has a claim named ${spec.name}. Use another agent id or namespace.`,
      );
    });
    return containerOf(claim);
  }

  async update(spec: ContainerSpec): Promise<Container> {
    const annotations = specAnnotation(spec);
    const { metadata } = await this.existing(spec.name);
    await this.stop(spec.name);
    const changes = { metadata: { uid: metadata?.uid, annotations } };
    return containerOf(await this.api.patch("persistentvolumeclaims", spec.name, changes));
  }

  async start(name: string, starting: Starting = {}): Promise<void> {
    let [claim, pod] = await Promise.all([this.existing(name), this.own("pods", name)]);
    if (claim.metadata?.deletionTimestamp) {
      await this.remove(name);
      throw missing(name);
    }
    if (pod && hasEnded(pod)) {
      await deleteAndWait(this.api, "pods", pod);
      pod = undefined;
    }
    pod ??= await createPod(this.api, podManifest(claim, this.mark), starting);
    await untilRunning(this.api, pod, claim.metadata?.uid ?? "", starting);
    if (pod.spec?.initContainers?.length) {
      await this.api.patch("persistentvolumeclaims", name, {
        metadata: { annotations: { [PREPARED_ANNOTATION]: "true" } },
      });
    }
  }

  async stop(name: string): Promise<void> {
    const pod = await this.own("pods", name);
    if (pod) await deleteAndWait(this.api, "pods", pod, hasNoProcess);
  }

  async remove(name: string): Promise<void> {
    await this.stop(name);
    const claim = await this.own("persistentvolumeclaims", name);
    if (claim) await deleteAndWait(this.api, "persistentvolumeclaims", claim);
  }

  async inspect(name: string): Promise<Container | undefined> {
    const [claim, pod] = await Promise.all([this.own("persistentvolumeclaims", name), this.own("pods", name)]);
    return claim && containerOf(claim, pod);
  }

  async list(labels: Labels = {}): Promise<Container[]> {
    const [claims, pods] = await Promise.all([
      this.api.list("persistentvolumeclaims", this.selector),
      this.api.list("pods", this.selector),
    ]);
    const podsByName = new Map(pods.items.map((pod) => [pod.metadata?.name, pod]));
    return claims.items
      .map((claim) => containerOf(claim, podsByName.get(claim.metadata?.name)))
      .filter((container) => Object.entries(labels).every(([key, value]) => container.labels[key] === value));
  }

  async exec(name: string, options: ExecOptions): Promise<ContainerProcess> {
    if (options.user) throw new UserError("invalid", "On Kubernetes a command cannot run as another user.");
    if (isRunning(await this.own("pods", name))) return startProcess(this.api, name, options);
    await this.existing(name);
    throw new UserError("conflict", `The Pod ${name} is not running.`);
  }

  terminalCommand(name: string, { command }: ExecOptions): string[] {
    const { config, namespace } = this.api;
    const context = config.currentContext === IN_CLUSTER ? [] : ["--context", config.currentContext];
    return ["kubectl", ...context, "-n", namespace, "exec", "-it", name, "-c", CONTAINER, "--", ...command];
  }

  async copyIn(name: string, folder: string, tar: Readable): Promise<void> {
    const process = await this.exec(name, { command: ["tar", "-xpf", "-"], cwd: folder });
    await feed(process, tar, `copy files to ${folder} in the Pod ${name}`);
  }

  async copyOut(name: string, path: string): Promise<Readable> {
    const top = posix.basename(path);
    // tar would take a backslash in a name for an escape.
    const command = [
      "tar",
      "-C",
      posix.dirname(path),
      "-cf",
      "-",
      ...(top.includes("\\") ? ["--no-unquote"] : []),
      "--",
      top,
    ];
    return drain(await this.exec(name, { command }), `copy ${path} from the Pod ${name}`);
  }

  ranOutOfMemory(name: string): Promise<boolean> {
    return ranOutOfMemory(this.api, name);
  }

  watch(listener: (event: EngineEvent) => void, signal: AbortSignal): void {
    followEvents(this.api, this.selector, listener, signal);
  }

  private createClaim(claim: V1PersistentVolumeClaim, query?: { dryRun: "All" }): Promise<V1PersistentVolumeClaim> {
    return this.api.create("persistentvolumeclaims", claim, query).catch((error) => {
      if (!hasCode(error, "not_found")) throw error;
      const advice = "Apply deploy/kubernetes/agents.yaml, or set CONTAINERIZED_AGENTS_KUBERNETES_NAMESPACE.";
      throw new UserError("invalid", `The cluster has no namespace ${this.api.namespace}. ${advice}`);
    });
  }

  private async own<K extends "pods" | "persistentvolumeclaims">(
    kind: K,
    name: string,
  ): Promise<Objects[K] | undefined> {
    const found = await this.api.get(kind, name);
    return found?.metadata?.labels?.[OWNER_LABEL] === this.mark ? found : undefined;
  }

  private async existing(name: string): Promise<V1PersistentVolumeClaim> {
    const claim = await this.own("persistentvolumeclaims", name);
    if (!claim) throw missing(name);
    return claim;
  }
}

function containerOf(claim: V1PersistentVolumeClaim, pod?: V1Pod): Container {
  const { name, image, labels } = specOf(claim);
  return {
    id: claim.metadata?.uid ?? "",
    name,
    image,
    labels,
    running: isRunning(pod),
    exitReason: pod && exitReason(pod),
  };
}

function missing(name: string): UserError {
  return new UserError("not_found", `There is no container named ${name}.`);
}
