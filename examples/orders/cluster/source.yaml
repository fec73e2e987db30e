apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: orders
  namespace: flux-system
spec:
  url: https://gitea.example.com/acme/orders
  ref:
    branch: main
  secretRef:
    name: orders-git
  interval: 30s
