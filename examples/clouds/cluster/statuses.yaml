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
