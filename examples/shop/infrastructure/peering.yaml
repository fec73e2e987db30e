# The API key comes from the Secret "instaclustr" in the same namespace.
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: GCPVPCPeering
metadata:
  name: database
  namespace: shop
spec:
  cdcId: 5b1f0c1e-7a52-4d0b-9c39-2f6d8e4a1b77
  peerProjectId: shop-prod
  peerVpcNetworkName: main
  peerSubnets:
    - 10.20.0.0/16
