apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata:
  name: cache
  namespace: flux-system
spec:
  type: gitea
  address: https://gitea.example.com/acme/cache
  secretRef:
    name: cache-git
---
# One verdict for each commit.
apiVersion: lockstep.gitops/v1alpha1
kind: Report
metadata:
  name: cache
  namespace: flux-system
spec:
  sourceRef:
    name: cache
  providerRef:
    name: cache
---
# Optional: a status for each Kustomization, as Flux posts them.
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata:
  name: cache
  namespace: flux-system
spec:
  providerRef:
    name: cache
  eventSources:
    - kind: Kustomization
      name: cache
    - kind: Kustomization
      name: cache-hazelcast
