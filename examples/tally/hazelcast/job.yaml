apiVersion: hazelcast.com/v1alpha1
kind: JetJob
metadata:
  name: count-orders
spec:
  hazelcastResourceName: tally
  jarName: jobs/jobs.jar
  mainClass: CountOrders
  state: Running
