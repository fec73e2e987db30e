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
