apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: shop
  namespace: flux-system
spec:
  url: https://gitea.example.com/acme/shop
  ref:
    branch: main
  secretRef:
    name: shop-git
  interval: 30s
