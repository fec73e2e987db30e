apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: tally
  namespace: flux-system
spec:
  url: https://gitea.example.com/acme/tally
  ref:
    branch: main
  secretRef:
    name: tally-git
  interval: 30s
