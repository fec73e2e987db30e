apiVersion: hazelcast.com/v1alpha1
kind: Hazelcast
metadata:
  name: tally
spec:
  clusterSize: 1
  repository: docker.io/hazelcast/hazelcast
  version: 5.7.0
  jet:
    resourceUploadEnabled: true
---
apiVersion: hazelcast.com/v1alpha1
kind: Map
metadata:
  name: orders
spec:
  hazelcastResourceName: tally
  eventJournal: {} # The job reads the map's changes from it.
