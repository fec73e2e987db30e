apiVersion: hazelcast.com/v1alpha1
kind: JetJob
metadata:
  name: count-orders
  annotations:
    lockstep.gitops/streaming: "true" # It never completes, so it is always submitted again after a full restart.
spec:
  hazelcastResourceName: tally
  jarName: jobs/jobs.jar
  mainClass: CountOrders
  state: Running
