apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: clouds
  namespace: flux-system
spec:
  url: https://gitea.example.com/acme/clouds
  ref:
    branch: main
  secretRef:
    name: clouds-git
  interval: 30s
