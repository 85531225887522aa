// Starting and ending a Pod, and waiting for the cluster to do it.
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { hasCode, messageOf, UserError } from "../../lib/errors.ts";
import type { Api, Objects } from "./api.ts";
import { DENY_ALL, POLICY_NAME } from "./manifests.ts";
import { exitReason, hasEnded, isRunning, obstacleOf } from "./pod-state.ts";

export interface Starting {
  signal?: AbortSignal;
  onWait?: (reason: string) => void;
}

const DELETION_MS = 60_000;
const MAX_QUOTA_PAUSE_MS = 10_000;
/** A busy node or registry fails a pull now and then. The kubelet has made this many after about 40 seconds. */
const MAX_PULLS = 3;
const HOPELESS = ["InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError", "CreateContainerError"];

/** A full quota is waited out. It frees up as other Pods end, whoever's they are, so only trying again tells. */
export async function createPod(api: Api, pod: V1Pod, { signal, onWait }: Starting): Promise<V1Pod> {
  await ensurePolicy(api);
  for (let pause = 250; ; pause = Math.min(2 * pause, MAX_QUOTA_PAUSE_MS)) {
    signal?.throwIfAborted();
    try {
      return await api.create("pods", pod);
    } catch (error) {
      const [cause] =
        /(exceeded quota|status unknown for quota|fulfilled on resourcequotas).*/.exec(messageOf(error)) ?? [];
      if (!cause) throw error;
      onWait?.(`Waiting for room in the namespace ${api.namespace}: ${cause}`);
      await sleep(pause, undefined, { signal });
    }
  }
}

/** `claimId` lets the claim's troubles be told too. A Pod with no node is waited for, since a node may be added. */
export async function untilRunning(api: Api, pod: V1Pod, claimId: string, { signal, onWait }: Starting): Promise<void> {
  const { name = "", uid } = pod.metadata ?? {};
  const done = new AbortController();
  const tell = (reason = "", message = ""): void => onWait?.(`Waiting for its Pod. ${reason}: ${message}`);
  reportWarnings(api, name, [uid, claimId], tell, done.signal).catch(() => {});
  let failedPulls = 0;
  let last: string | undefined;
  try {
    for await (const { objects } of api.observe("pods", byName(name), signal)) {
      const now = objects.get(name);
      if (isRunning(now)) return;
      if (!now || hasEnded(now)) {
        const why = (now && exitReason(now)) ?? "it was deleted";
        throw new UserError("internal", `The Pod ${name} ended before it ran: ${why}`);
      }
      const { reason, message } = obstacleOf(now) ?? {};
      if (reason === "ErrImagePull" && last !== reason) failedPulls++;
      last = reason;
      if (!reason) continue;
      if (HOPELESS.includes(reason) || failedPulls >= MAX_PULLS) {
        await api.delete("pods", now);
        throw new UserError("invalid", `The Pod ${name} cannot start. ${reason}: ${message}`);
      }
      tell(reason, message);
    }
  } finally {
    done.abort();
  }
}

/** Resolves when the object is gone, or when `enough` says that it is as good as gone. */
export async function deleteAndWait<K extends "pods" | "persistentvolumeclaims">(
  api: Api,
  kind: K,
  object: Objects[K],
  enough: (object: Objects[K]) => boolean = () => false,
): Promise<void> {
  const { name = "", uid } = object.metadata ?? {};
  await api.delete(kind, object);
  const late = AbortSignal.timeout(DELETION_MS);
  try {
    for await (const { objects } of api.observe(kind, byName(name), late)) {
      const now = objects.get(name);
      if (!now || now.metadata?.uid !== uid || enough(now)) return;
    }
  } catch (error) {
    if (!late.aborted) throw error;
    throw new UserError("unavailable", `The cluster has not finished deleting ${kind}/${name}. Is its node down?`);
  }
}

/** A volume that cannot be made or mounted, and a missing runtime, show only in events. */
async function reportWarnings(
  api: Api,
  name: string,
  ids: (string | undefined)[],
  tell: (reason?: string, message?: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const selector = { fieldSelector: `involvedObject.name=${name},type=Warning` };
  for await (const { objects, changed } of api.observe("events", selector, signal)) {
    for (const event of changed ? [objects.get(changed)] : objects.values()) {
      // The Pod's status says more about a failed pull than these do.
      if (signal.aborted || !event || event.reason === "Failed") continue;
      if (ids.includes(event.involvedObject.uid)) tell(event.reason, event.message);
    }
  }
}

/** No Pod starts in a namespace where nothing would keep it off the network. */
async function ensurePolicy(api: Api): Promise<void> {
  if (await api.get("networkpolicies", POLICY_NAME)) return;
  await api.create("networkpolicies", DENY_ALL).catch((cause) => {
    if (hasCode(cause, "conflict")) return;
    if (!hasCode(cause, "invalid")) throw cause;
    const advice = "Have an administrator apply the one in deploy/kubernetes/agents.yaml.";
    throw new UserError("invalid", `Agents need the NetworkPolicy ${POLICY_NAME}. ${advice} ${messageOf(cause)}`);
  });
}

export function byName(name: string): { fieldSelector: string } {
  return { fieldSelector: `metadata.name=${name}` };
}
