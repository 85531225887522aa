# docs/kubernetes.md shows an overlay that names your images and gives the host its keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - agents.yaml
  - host.yaml
