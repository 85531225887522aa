// What a Pod's status means.
import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { CONTAINER } from "./manifests.ts";

export const OUT_OF_MEMORY = "out of memory";
const USUAL_WAITS = ["ContainerCreating", "PodInitializing"];

export function isRunning(pod: V1Pod | undefined): boolean {
  if (!pod || hasEnded(pod)) return false;
  return statusesOf(pod).some(({ name, state }) => name === CONTAINER && state?.running);
}

/** Whether it will never run, or run again. */
export function hasEnded(pod: V1Pod): boolean {
  return Boolean(pod.metadata?.deletionTimestamp) || hasNoProcess(pod) || failureOf(pod) !== undefined;
}

export function hasNoProcess({ status }: V1Pod): boolean {
  return status?.phase === "Failed" || status?.phase === "Succeeded";
}

export function exitReason(pod: V1Pod): string | undefined {
  if (!hasEnded(pod)) return undefined;
  const { reason, message, conditions } = pod.status ?? {};
  const disruption = conditions?.find(({ type, status }) => type === "DisruptionTarget" && status === "True");
  const told = disruption?.message ?? (reason && `${reason}: ${message}`);
  return told ?? (pod.metadata?.deletionTimestamp ? "its Pod was deleted" : failureOf(pod)) ?? "its Pod ended";
}

/** What keeps a Pod from starting, beyond the usual steps. */
export function obstacleOf(pod: V1Pod): { reason: string; message?: string } | undefined {
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const waits = [unscheduled, ...statusesOf(pod).map(({ state }) => state?.waiting)];
  const found = waits.find((wait) => wait?.reason && !USUAL_WAITS.includes(wait.reason));
  return found?.reason ? { reason: found.reason, message: found.message } : undefined;
}

function failureOf(pod: V1Pod): string | undefined {
  for (const { name, state } of statusesOf(pod)) {
    if (!state?.terminated || (name !== CONTAINER && state.terminated.exitCode === 0)) continue;
    const { reason, message, exitCode } = state.terminated;
    return reason === "OOMKilled" ? OUT_OF_MEMORY : message?.trim() || `exit code ${exitCode}`;
  }
  return undefined;
}

function statusesOf({ status }: V1Pod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}
