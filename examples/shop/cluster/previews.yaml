# Each pull request gets a plan, and a copy of the web app in a namespace of its own.
apiVersion: lockstep.gitops/v1alpha1
kind: Preview
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 1m
  sourceRef:
    name: shop
  providerRef:
    name: shop
  plan: {}
  environment:
    path: ./apps/web
    url: http://web.${PR_NAMESPACE}.svc
    limit: 5
    quota:
      pods: "10"
