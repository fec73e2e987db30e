# This folder itself, so that a push can add a Kustomization.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: shop
  path: ./cluster
  interval: 10m
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-infrastructure
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: shop
  path: ./infrastructure
  interval: 10m
  prune: true
  wait: true # Ready, and green, only once the peering and the mirror work.
  timeout: 15m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-web
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: shop
  path: ./apps/web
  interval: 10m
  prune: true
  wait: true
  timeout: 5m
  dependsOn:
    - name: shop-infrastructure
