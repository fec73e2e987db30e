apiVersion: hazelcast.com/v1alpha1
kind: Hazelcast
metadata:
  name: cache
  namespace: cache
spec:
  clusterSize: 3
  repository: docker.io/hazelcast/hazelcast
  version: 5.7.0
  resources:
    requests:
      memory: 512Mi
    limits:
      memory: 1Gi
