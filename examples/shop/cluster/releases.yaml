apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: banner
  namespace: flux-system
spec:
  interval: 10m
  releaseName: banner
  targetNamespace: shop
  chart:
    spec:
      sourceRef:
        kind: GitRepository
        name: shop
      chart: ./charts/banner
      reconcileStrategy: Revision # An edit of the chart needs no new version.
  values:
    text: Free delivery
