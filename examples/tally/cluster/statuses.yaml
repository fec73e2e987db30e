apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata:
  name: tally
  namespace: flux-system
spec:
  type: gitea
  address: https://gitea.example.com/acme/tally
  secretRef:
    name: tally-git
---
# One verdict for each commit.
apiVersion: lockstep.gitops/v1alpha1
kind: Report
metadata:
  name: tally
  namespace: flux-system
spec:
  sourceRef:
    name: tally
  providerRef:
    name: tally
---
# Optional: a status for each Kustomization, as Flux posts them.
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata:
  name: tally
  namespace: flux-system
spec:
  providerRef:
    name: tally
  eventSources:
    - kind: Kustomization
      name: tally
    - kind: Kustomization
      name: tally-hazelcast
