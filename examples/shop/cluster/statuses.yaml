apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata:
  name: shop
  namespace: flux-system
spec:
  type: gitea
  address: https://gitea.example.com/acme/shop
  secretRef:
    name: shop-git
---
# One verdict for each commit.
apiVersion: lockstep.gitops/v1alpha1
kind: Report
metadata:
  name: shop
  namespace: flux-system
spec:
  sourceRef:
    name: shop
  providerRef:
    name: shop
---
# Optional: a status for each Kustomization, as Flux posts them.
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata:
  name: shop
  namespace: flux-system
spec:
  providerRef:
    name: shop
  eventSources:
    - kind: Kustomization
      name: shop
    - kind: Kustomization
      name: shop-infrastructure
    - kind: Kustomization
      name: shop-web
