// The objects that stand for a container: a claim, which lasts, and a Pod while it runs.
import type { V1Container, V1NetworkPolicy, V1PersistentVolumeClaim, V1Pod } from "@kubernetes/client-node";
import { UserError } from "../../lib/errors.ts";
import { type Settings, settingsSchema } from "../../settings/schema.ts";
import { type ContainerSpec, OWNER_LABEL } from "../engine.ts";

export const CONTAINER = "agent";
export const POLICY_NAME = "csa-agents";
/** Holds the whole spec, labels included: an agent's id is not always a valid label. */
const SPEC_ANNOTATION = "csa.spec";
/** Marks a claim whose volume has its workspace folder, which saves later starts a step. */
export const PREPARED_ANNOTATION = "csa.prepared";
const DEFAULT_USER = "1000:1000";

export function claimManifest(spec: ContainerSpec, mark: string): V1PersistentVolumeClaim {
  return {
    metadata: { name: spec.name, labels: { [OWNER_LABEL]: mark }, annotations: specAnnotation(spec) },
    spec: claimSpec(clusterSettings(spec)),
  };
}

export function claimSpec({ storage, storage_class }: Settings["kubernetes"]): V1PersistentVolumeClaim["spec"] {
  return { accessModes: ["ReadWriteOnce"], storageClassName: storage_class, resources: { requests: { storage } } };
}

export function specAnnotation(spec: ContainerSpec): Record<string, string> {
  if (spec.network !== "none") {
    throw new UserError(
      "invalid",
      `A Pod cannot join the network ${spec.network}. On Kubernetes, \`network\` is "public", "none" or a list of hosts.`,
    );
  }
  return { [SPEC_ANNOTATION]: JSON.stringify(spec) };
}

export function specOf(claim: V1PersistentVolumeClaim): ContainerSpec {
  return JSON.parse(claim.metadata?.annotations?.[SPEC_ANNOTATION] ?? "");
}

/** Meets the `restricted` Pod Security Standard. */
export function podManifest(claim: V1PersistentVolumeClaim, mark: string): V1Pod {
  const spec = specOf(claim);
  const { cpu_request, cpu_limit, memory_request, runtime_class } = clusterSettings(spec);
  const [uid, gid] = (spec.user ?? DEFAULT_USER).split(":").map(Number);
  const scratch = (spec.mounts ?? []).map(({ container }, index) => ({ name: `mount-${index}`, mountPath: container }));
  const common: Omit<V1Container, "name"> = {
    image: spec.image,
    resources: {
      requests: { cpu: cpu_request, memory: memory_request },
      limits: { cpu: cpu_limit, memory: String(spec.memoryBytes) },
    },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
  // A volume's top folder is root's, which git distrusts, and may hold lost+found. The workspace is a folder in it.
  const prepare: V1Container = {
    ...common,
    name: "prepare",
    command: ["mkdir", "-p", "/volume/workspace"],
    volumeMounts: [{ name: "claim", mountPath: "/volume" }],
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const workspace = spec.workspace
    ? [{ name: "claim", subPath: "workspace", mountPath: spec.workspace.container }]
    : [];
  return {
    metadata: {
      name: spec.name,
      labels: { [OWNER_LABEL]: mark },
      // An evicted agent resumes, so its empty folders need not keep a node alive.
      annotations: {
        "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": scratch.map(({ name }) => name).join(),
      },
    },
    spec: {
      restartPolicy: "Never",
      // With 0 the Pod would vanish before its processes end, and its successor could run beside them.
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      // Makes the Pod's own first process reap orphans.
      shareProcessNamespace: true,
      runtimeClassName: runtime_class,
      nodeSelector: { "kubernetes.io/os": "linux" },
      securityContext: {
        runAsNonRoot: true,
        runAsUser: uid,
        runAsGroup: gid,
        fsGroup: gid,
        fsGroupChangePolicy: "OnRootMismatch",
        seccompProfile: { type: "RuntimeDefault" },
      },
      initContainers: spec.workspace && !claim.metadata?.annotations?.[PREPARED_ANNOTATION] ? [prepare] : [],
      containers: [
        {
          ...common,
          name: CONTAINER,
          command: spec.command?.map(literal),
          workingDir: spec.workdir,
          env: Object.entries(spec.env ?? {}).map(([name, value]) => ({ name, value: literal(value) })),
          volumeMounts: [...workspace, ...scratch],
        },
      ],
      volumes: [
        { name: "claim", persistentVolumeClaim: { claimName: spec.name } },
        ...scratch.map(({ name }) => ({ name, emptyDir: {} })),
      ],
    },
  };
}

/** Agents' traffic goes through the exec stream, so their Pods need none of their own. */
export const DENY_ALL: V1NetworkPolicy = {
  metadata: { name: POLICY_NAME },
  spec: {
    podSelector: { matchExpressions: [{ key: OWNER_LABEL, operator: "Exists" }] },
    policyTypes: ["Ingress", "Egress"],
  },
};

function clusterSettings({ cluster }: ContainerSpec): Settings["kubernetes"] {
  return settingsSchema.shape.kubernetes.parse(cluster);
}

/** Kubernetes would expand `$(NAME)`. */
function literal(text: string): string {
  return text.split("$").join("$$");
}
