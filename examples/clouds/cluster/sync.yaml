# This folder itself, so that a push can add a Kustomization.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: clouds
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: clouds
  path: ./cluster
  interval: 10m
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: clouds-peerings
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: clouds
  path: ./peerings
  interval: 10m
  prune: true
  wait: true # Ready, and green, only once both peerings work.
  timeout: 15m
