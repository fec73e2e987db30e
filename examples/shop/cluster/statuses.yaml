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
