apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - source.yaml
  - sync.yaml
  - releases.yaml
  - statuses.yaml
  - previews.yaml
