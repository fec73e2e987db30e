# This folder itself, so that a push can add a Kustomization.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: tally
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: tally
  path: ./cluster
  interval: 10m
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: tally-hazelcast
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: tally
  path: ./hazelcast
  interval: 10m
  prune: true
  wait: true # Ready, and green, only once the job runs.
  timeout: 15m
