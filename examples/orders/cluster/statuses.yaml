apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata:
  name: orders
  namespace: flux-system
spec:
  type: gitea
  address: https://gitea.example.com/acme/orders
  secretRef:
    name: orders-git
---
# One verdict for each commit.
apiVersion: lockstep.gitops/v1alpha1
kind: Report
metadata:
  name: orders
  namespace: flux-system
spec:
  sourceRef:
    name: orders
  providerRef:
    name: orders
---
# Optional: a status for each Kustomization, as Flux posts them.
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata:
  name: orders
  namespace: flux-system
spec:
  providerRef:
    name: orders
  eventSources:
    - kind: Kustomization
      name: orders
    - kind: Kustomization
      name: orders-app
