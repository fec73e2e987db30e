apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AzureVNetPeering
metadata:
  name: west
  namespace: clouds
  annotations:
    lockstep.gitops/keep: "true" # Deleting this file leaves the peering in place.
spec:
  cdcId: f47b1d90-52ac-4e3b-8d16-09c7a3e8b541
  peerSubscriptionId: 2d9a6c37-81e4-4f50-b7c2-5a3f0e9d1b68
  peerResourceGroup: shop
  peerVirtualNetworkName: main
  peerSubnets:
    - 10.40.0.0/16
