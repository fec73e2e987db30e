# This folder itself, so that a push can add a Kustomization.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: orders
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: orders
  path: ./cluster
  interval: 10m
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: orders-app
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: orders
  path: ./app
  interval: 10m
  prune: true
  wait: true # Ready, and green, only once the members form one cluster.
  timeout: 15m
