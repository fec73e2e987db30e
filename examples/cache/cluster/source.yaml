apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: cache
  namespace: flux-system
spec:
  url: https://gitea.example.com/acme/cache
  ref:
    branch: main
  secretRef:
    name: cache-git
  interval: 30s
