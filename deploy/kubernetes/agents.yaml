# Where agents run. Keep nothing else here: whoever may create Pods in a namespace can read its Secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: csa-agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Agents' traffic goes through the host, over the exec stream. This takes a network plugin that enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: csa-agents
  namespace: csa-agents
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# All that a host needs, wherever it runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: csa-host
  namespace: csa-agents
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # A WebSocket asks for `get`, and from Kubernetes 1.35 for `create` too.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [csa-agents]
    verbs: [get]
