# Copies the order topics from one Instaclustr Kafka cluster to another.
apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: Mirror
metadata:
  name: orders
  namespace: shop
spec:
  kafkaConnectClusterId: 0d6f3c52-98a1-4e57-b3c4-71e2a9f08d36
  sourceCluster:
    - alias: east
      managedCluster:
        - sourceKafkaClusterId: a93e5b08-6c17-4d2f-8e40-b5d1c7f2369a
          usePrivateIps: true
  topicsRegex: orders.*
  renameMirroredTopics: false
  maxTasks: 2
  targetLatency: 30000 # The only field that can change.
