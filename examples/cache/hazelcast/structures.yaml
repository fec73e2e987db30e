apiVersion: hazelcast.com/v1alpha1
kind: Map
metadata:
  name: products
  namespace: cache
spec:
  hazelcastResourceName: cache
  backupCount: 1
---
apiVersion: hazelcast.com/v1alpha1
kind: Map
metadata:
  name: sessions
  namespace: cache
spec:
  hazelcastResourceName: cache
  timeToLiveSeconds: 1800
  eviction:
    evictionPolicy: LRU
    maxSize: 100000
---
apiVersion: hazelcast.com/v1alpha1
kind: Queue
metadata:
  name: orders
  namespace: cache
spec:
  hazelcastResourceName: cache
  maxSize: 1000
