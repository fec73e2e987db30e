# Ready once you have accepted the request in your AWS account.
apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AWSVPCPeering
metadata:
  name: east
  namespace: clouds
spec:
  cdcId: 8c2e7a14-3f69-4b85-a0d7-6e1b94c5f203
  peerAwsAccountId: "123456789012"
  peerVpcId: vpc-0a1b2c3d4e5f67890
  peerRegion: US_EAST_1
  peerSubnets: # The only field that can change.
    - 10.30.0.0/16
