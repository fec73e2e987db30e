apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Provider
metadata:
  name: clouds
  namespace: flux-system
spec:
  type: gitea
  address: https://gitea.example.com/acme/clouds
  secretRef:
    name: clouds-git
---
# One verdict for each commit.
apiVersion: lockstep.gitops/v1alpha1
kind: Report
metadata:
  name: clouds
  namespace: flux-system
spec:
  sourceRef:
    name: clouds
  providerRef:
    name: clouds
---
# Optional: a status for each Kustomization, as Flux posts them.
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata:
  name: clouds
  namespace: flux-system
spec:
  providerRef:
    name: clouds
  eventSources:
    - kind: Kustomization
      name: clouds
    - kind: Kustomization
      name: clouds-peerings
