---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: hazelcasts.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: Hazelcast
    listKind: HazelcastList
    plural: hazelcasts
    shortNames:
    - hz
    singular: hazelcast
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Status
      type: string
    - jsonPath: .status.hazelcastClusterStatus.readyMembers
      name: Members
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Hazelcast is a cluster of Hazelcast members.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: HazelcastSpec describes a cluster.
            properties:
              advancedNetwork:
                description: AdvancedNetwork sets up the members' sockets.
                properties:
                  clientServerSocketEndpointConfig:
                    description: ClientServerSocketEndpointConfig is for the socket
                      that clients use.
                    properties:
                      interfaces:
                        description: Interfaces are the addresses to choose from,
                          such as 10.10.1.*.
                        items:
                          type: string
                        type: array
                    type: object
                  memberServerSocketEndpointConfig:
                    description: MemberServerSocketEndpointConfig is for the socket
                      that members use.
                    properties:
                      interfaces:
                        description: Interfaces are the addresses to choose from,
                          such as 10.10.1.*.
                        items:
                          type: string
                        type: array
                    type: object
                  wan:
                    description: |-
                      WAN lists the sockets that other clusters replicate to, in place of
                      Enterprise's port 5710.
                    items:
                      description: WANSocket is a range of ports for WAN replication,
                        with a Service of its own.
                      properties:
                        name:
                          default: default
                          description: Name ends the name of the Service.
                          maxLength: 8
                          pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
                          type: string
                          x-kubernetes-validations:
                          - message: advancedNetwork.wan.name may not be a number,
                              which names a member's Service
                            rule: '!self.matches(''^[0-9]+$'')'
                        port:
                          default: 5710
                          description: Port is the first of the range.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        portCount:
                          default: 1
                          format: int32
                          maximum: 100
                          minimum: 1
                          type: integer
                        serviceType:
                          default: LoadBalancer
                          description: Service Type string describes ingress methods
                            for a service
                          enum:
                          - ClusterIP
                          - NodePort
                          - LoadBalancer
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: advancedNetwork.wan may not use port 5701, 5702 or
                          8081
                        rule: '[5701, 5702, 8081].all(p, p < self.port || p >= self.port
                          + self.portCount)'
                      - message: advancedNetwork.wan has a port range that ends beyond
                          65535
                        rule: self.port + self.portCount <= 65536
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: advancedNetwork.wan has two entries with one name
                      rule: self.all(a, self.exists_one(b, a.name == b.name))
                    - message: advancedNetwork.wan has port ranges that overlap
                      rule: self.all(a, self.exists_one(b, a.port < b.port + b.portCount
                        && b.port < a.port + a.portCount))
                type: object
              agent:
                description: |-
                  Agent describes the Platform Operator's sidecar, which Lockstep doesn't run.
                  Anything but that operator's defaults stalls the cluster.
                properties:
                  repository:
                    type: string
                  resources:
                    description: ResourceRequirements describes the compute resource
                      requirements.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  version:
                    type: string
                type: object
              annotations:
                additionalProperties:
                  type: string
                description: Annotations are added wherever labels are.
                type: object
              clusterName:
                default: dev
                description: ClusterName is what clients must present to connect.
                minLength: 1
                type: string
              clusterSize:
                default: 3
                description: |-
                  ClusterSize is the number of members. At 0 all of them stop, which waits
                  for an approval if they hold data that is not persisted.
                format: int32
                maximum: 300
                minimum: 0
                type: integer
              cpSubsystem:
                description: |-
                  CPSubsystem makes every member a member of the strongly consistent
                  subsystem. It needs Enterprise.
                properties:
                  dataLoadTimeoutSeconds:
                    format: int32
                    minimum: 1
                    type: integer
                  failOnIndeterminateOperationState:
                    type: boolean
                  missingCpMemberAutoRemovalSeconds:
                    format: int32
                    type: integer
                  pvc:
                    description: PVC gives the subsystem a volume of its own, instead
                      of that of persistence.
                    properties:
                      accessModes:
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadOnlyMany
                          - ReadWriteMany
                          - ReadWriteOncePod
                          type: string
                        maxItems: 4
                        minItems: 1
                        type: array
                      requestStorage:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 8Gi
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        type: string
                    required:
                    - accessModes
                    type: object
                  sessionHeartbeatIntervalSeconds:
                    format: int32
                    type: integer
                  sessionTTLSeconds:
                    format: int32
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: cpSubsystem.pvc is immutable
                  rule: 'has(self.pvc) ? has(oldSelf.pvc) && self.pvc == oldSelf.pvc
                    : !has(oldSelf.pvc)'
                - message: cpSubsystem.sessionTTLSeconds must exceed sessionHeartbeatIntervalSeconds
                  rule: self.?sessionTTLSeconds.orValue(300) > self.?sessionHeartbeatIntervalSeconds.orValue(5)
                - message: cpSubsystem.sessionTTLSeconds may not exceed missingCpMemberAutoRemovalSeconds
                  rule: self.?missingCpMemberAutoRemovalSeconds.orValue(14400) ==
                    0 || self.?sessionTTLSeconds.orValue(300) <= self.?missingCpMemberAutoRemovalSeconds.orValue(14400)
              customConfigCmName:
                description: CustomConfigCmName names a ConfigMap whose key hazelcast
                  holds further member YAML.
                type: string
              durableExecutorServices:
                description: DurableExecutorServices are added to running members.
                  Changing one restarts them.
                items:
                  description: DurableExecutorService runs tasks that survive the
                    loss of a member.
                  properties:
                    capacity:
                      default: 100
                      description: Capacity limits the tasks.
                      format: int32
                      minimum: 1
                      type: integer
                    durability:
                      default: 1
                      description: Durability is the number of backups of a task.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      default: default
                      type: string
                    poolSize:
                      default: 16
                      description: PoolSize is the number of threads on each member.
                      format: int32
                      minimum: 1
                      type: integer
                    userCodeNamespace:
                      description: UserCodeNamespace is where the tasks' classes are
                        looked up.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              env:
                description: Env is added to each member's environment.
                items:
                  description: EnvVar represents an environment variable present in
                    a Container.
                  properties:
                    name:
                      description: |-
                        Name of the environment variable.
                        May consist of any printable ASCII characters except '='.
                      type: string
                    value:
                      description: |-
                        Variable references $(VAR_NAME) are expanded
                        using the previously defined environment variables in the container and
                        any service environment variables. If a variable cannot be resolved,
                        the reference in the input string will be unchanged. Double $$ are reduced
                        to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                        "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                        Escaped references will never be expanded, regardless of whether the variable
                        exists or not.
                        Defaults to "".
                      type: string
                    valueFrom:
                      description: Source for the environment variable's value. Cannot
                        be used if value is not empty.
                      properties:
                        configMapKeyRef:
                          description: Selects a key of a ConfigMap.
                          properties:
                            key:
                              description: |-
                                The key to select from the ConfigMap's Data field.
                                Keys in the BinaryData field are not currently propagated to container env vars.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key
                                must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                        fieldRef:
                          description: |-
                            Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                            spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is
                                written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified
                                API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                          x-kubernetes-map-type: atomic
                        fileKeyRef:
                          description: |-
                            FileKeyRef selects a key of the env file.
                            Requires the EnvFiles feature gate to be enabled.
                          properties:
                            key:
                              description: |-
                                The key within the env file. An invalid key will prevent the pod from starting.
                                The keys defined within a source may consist of any printable ASCII characters except '='.
                                During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                              type: string
                            optional:
                              default: false
                              description: |-
                                Specify whether the file or its key must be defined. If the file or key
                                does not exist, then the env var is not published.
                                If optional is set to true and the specified key does not exist,
                                the environment variable will not be set in the Pod's containers.

                                If optional is set to false and the specified key does not exist,
                                an error will be returned during Pod creation.
                              type: boolean
                            path:
                              description: |-
                                The path within the volume from which to select the file.
                                Must be relative and may not contain the '..' path or start with '..'.
                              type: string
                            volumeName:
                              description: The name of the volume mount containing
                                the env file.
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                          type: object
                          x-kubernetes-map-type: atomic
                        resourceFieldRef:
                          description: |-
                            Selects a resource of the container: only resources limits and requests
                            (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                          properties:
                            containerName:
                              description: 'Container name: required for volumes,
                                optional for env vars'
                              type: string
                            divisor:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Specifies the output format of the exposed
                                resources, defaults to "1"
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            resource:
                              description: 'Required: resource to select'
                              type: string
                          required:
                          - resource
                          type: object
                          x-kubernetes-map-type: atomic
                        secretKeyRef:
                          description: Selects a key of a secret in the pod's namespace
                          properties:
                            key:
                              description: The key of the secret to select from.  Must
                                be a valid secret key.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must
                                be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-validations:
                - message: 'env may not set HZ_ variables: use properties or customConfigCmName'
                  rule: self.all(e, !e.name.startsWith('HZ_'))
                - message: 'env may not set JAVA_OPTS, CLASSPATH or LOGGING_LEVEL:
                    use jvm.args, userCodeDeployment or loggingLevel'
                  rule: self.all(e, !(e.name in ['JAVA_OPTS', 'CLASSPATH', 'LOGGING_LEVEL']))
              executorServices:
                description: ExecutorServices are added to running members. Changing
                  one restarts them.
                items:
                  description: ExecutorService runs tasks on the members.
                  properties:
                    name:
                      default: default
                      type: string
                    poolSize:
                      default: 8
                      description: PoolSize is the number of threads on each member.
                      format: int32
                      minimum: 1
                      type: integer
                    queueCapacity:
                      description: QueueCapacity limits the waiting tasks on each
                        member; 0 doesn't.
                      format: int32
                      minimum: 0
                      type: integer
                    userCodeNamespace:
                      description: UserCodeNamespace is where the tasks' classes are
                        looked up.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              exposeExternally:
                description: ExposeExternally opens the cluster to clients outside
                  Kubernetes.
                properties:
                  discoveryServiceType:
                    default: LoadBalancer
                    description: DiscoveryServiceType is the type of the Service that
                      clients ask first.
                    enum:
                    - LoadBalancer
                    - NodePort
                    type: string
                  memberAccess:
                    description: MemberAccess is NodePortExternalIP unless set.
                    enum:
                    - NodePortExternalIP
                    - NodePortNodeName
                    - LoadBalancer
                    type: string
                  type:
                    default: Smart
                    description: ExposeType says how clients outside Kubernetes reach
                      the members.
                    enum:
                    - Smart
                    - Unisocket
                    type: string
                type: object
                x-kubernetes-validations:
                - message: exposeExternally.memberAccess cannot be set with type Unisocket
                  rule: self.type != 'Unisocket' || !has(self.memberAccess)
              highAvailabilityMode:
                description: |-
                  HighAvailabilityMode keeps an entry's backups on other nodes or in other
                  zones, and spreads the members accordingly.
                enum:
                - NODE
                - ZONE
                type: string
              imagePullPolicy:
                default: IfNotPresent
                description: ImagePullPolicy is as on a container.
                enum:
                - Always
                - Never
                - IfNotPresent
                type: string
              imagePullSecrets:
                description: ImagePullSecrets are as on a pod.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              jet:
                default: {}
                description: Jet sets up the stream engine, which SQL also needs.
                properties:
                  bucketConfig:
                    description: BucketConfig needs the Platform Operator's agent,
                      and stalls the cluster.
                    properties:
                      bucketURI:
                        minLength: 6
                        type: string
                      secret:
                        description: Secret is the former name of secretName.
                        type: string
                      secretName:
                        description: SecretName names the Secret with the credentials.
                        type: string
                    required:
                    - bucketURI
                    type: object
                  configMaps:
                    description: ConfigMaps name ConfigMaps whose keys are the files.
                    items:
                      type: string
                    type: array
                  edgeDefaults:
                    description: JetEdgeDefaults tunes the links between the stages
                      of a job.
                    properties:
                      packetSizeLimit:
                        format: int32
                        type: integer
                      queueSize:
                        format: int32
                        type: integer
                      receiveWindowMultiplier:
                        format: int32
                        type: integer
                    type: object
                  enabled:
                    default: true
                    type: boolean
                  instance:
                    description: JetInstance tunes the engine. What is not set has
                      Hazelcast's default.
                    properties:
                      backupCount:
                        format: int32
                        maximum: 6
                        minimum: 0
                        type: integer
                      cooperativeThreadCount:
                        format: int32
                        minimum: 1
                        type: integer
                      flowControlPeriodMillis:
                        format: int32
                        minimum: 1
                        type: integer
                      losslessRestartEnabled:
                        type: boolean
                      maxProcessorAccumulatedRecords:
                        format: int64
                        minimum: 1
                        type: integer
                      scaleUpDelayMillis:
                        format: int32
                        minimum: 0
                        type: integer
                    type: object
                  remoteURLs:
                    description: RemoteURLs name files that each pod downloads before
                      its member starts, by HTTP or HTTPS.
                    items:
                      type: string
                    type: array
                  resourceUploadEnabled:
                    description: ResourceUploadEnabled lets clients send a job's code.
                    type: boolean
                type: object
              jvm:
                description: JVM tunes the members' Java virtual machines.
                properties:
                  args:
                    description: Args are further options. They come last, and so
                      win over Lockstep's.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 256
                    type: array
                  gc:
                    description: JVMGC sets up garbage collection.
                    properties:
                      collector:
                        enum:
                        - Serial
                        - Parallel
                        - G1
                        type: string
                      logging:
                        description: Logging logs each collection.
                        type: boolean
                    type: object
                  memory:
                    description: JVMMemory sizes the heap as a share of the container's
                      memory.
                    properties:
                      initialRAMPercentage:
                        description: Percentage is a number from 0 to 100, such as
                          "75.0".
                        pattern: ^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?)$
                        type: string
                      maxRAMPercentage:
                        description: Percentage is a number from 0 to 100, such as
                          "75.0".
                        pattern: ^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?)$
                        type: string
                      minRAMPercentage:
                        description: Percentage is a number from 0 to 100, such as
                          "75.0".
                        pattern: ^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?)$
                        type: string
                    type: object
                type: object
                x-kubernetes-validations:
                - message: jvm.args repeats jvm.memory.initialRAMPercentage
                  rule: '!has(self.args) || !self.?memory.initialRAMPercentage.hasValue()
                    || !self.args.exists(a, a.startsWith(''-XX:InitialRAMPercentage''))'
                - message: jvm.args repeats jvm.memory.minRAMPercentage
                  rule: '!has(self.args) || !self.?memory.minRAMPercentage.hasValue()
                    || !self.args.exists(a, a.startsWith(''-XX:MinRAMPercentage''))'
                - message: jvm.args repeats jvm.memory.maxRAMPercentage
                  rule: '!has(self.args) || !self.?memory.maxRAMPercentage.hasValue()
                    || !self.args.exists(a, a.startsWith(''-XX:MaxRAMPercentage''))'
                - message: jvm.args repeats jvm.gc.logging
                  rule: '!has(self.args) || !self.?gc.logging.orValue(false) || !(''-verbose:gc''
                    in self.args)'
                - message: jvm.args repeats jvm.gc.collector
                  rule: '!has(self.args) || !self.?gc.collector.hasValue() || !self.args.exists(a,
                    a in [''-XX:+UseSerialGC'', ''-XX:+UseParallelGC'', ''-XX:+UseG1GC''])'
              labels:
                additionalProperties:
                  type: string
                description: Labels are added to the pods, the StatefulSet, the Services
                  and the Secret.
                type: object
              licenseKeySecret:
                description: LicenseKeySecret is the former name of licenseKeySecretName.
                type: string
              licenseKeySecretName:
                description: LicenseKeySecretName names a Secret whose key license-key
                  holds an Enterprise licence.
                type: string
              localDevices:
                description: LocalDevices are the disks of tiered storage.
                items:
                  description: LocalDevice is a disk for maps with a tiered store.
                    It needs Enterprise.
                  properties:
                    blockSize:
                      default: 4096
                      format: int32
                      minimum: 512
                      type: integer
                    name:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    pvc:
                      description: VolumeClaim describes a volume that each member
                        gets. It outlives the cluster.
                      properties:
                        accessModes:
                          items:
                            enum:
                            - ReadWriteOnce
                            - ReadOnlyMany
                            - ReadWriteMany
                            - ReadWriteOncePod
                            type: string
                          maxItems: 4
                          minItems: 1
                          type: array
                        requestStorage:
                          anyOf:
                          - type: integer
                          - type: string
                          default: 8Gi
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        storageClassName:
                          type: string
                      required:
                      - accessModes
                      type: object
                      x-kubernetes-validations:
                      - message: localDevices.pvc is immutable
                        rule: self == oldSelf
                    readIOThreadCount:
                      default: 4
                      format: int32
                      minimum: 1
                      type: integer
                    writeIOThreadCount:
                      default: 4
                      format: int32
                      minimum: 1
                      type: integer
                  required:
                  - name
                  - pvc
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: localDevices cannot be added, removed or renamed after
                    creation
                  rule: size(self) == size(oldSelf) && self.all(d, oldSelf.exists(o,
                    o.name == d.name))
              loggingLevel:
                default: INFO
                description: LoggingLevel is that of the members.
                enum:
                - "OFF"
                - FATAL
                - ERROR
                - WARN
                - INFO
                - DEBUG
                - TRACE
                - ALL
                type: string
              managementCenter:
                description: ManagementCenterAccess says what Management Center may
                  do on the members.
                properties:
                  consoleEnabled:
                    type: boolean
                  dataAccessEnabled:
                    type: boolean
                  scriptingEnabled:
                    type: boolean
                type: object
              nativeMemory:
                description: NativeMemory keeps data outside the heap. It needs Enterprise.
                properties:
                  allocatorType:
                    default: STANDARD
                    enum:
                    - STANDARD
                    - POOLED
                    type: string
                  metadataSpacePercentage:
                    default: 12
                    format: int32
                    type: integer
                  minBlockSize:
                    format: int32
                    type: integer
                  pageSize:
                    default: 4194304
                    format: int32
                    type: integer
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 512M
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
              persistence:
                description: Persistence keeps data on each member's disk. It needs
                  Enterprise.
                properties:
                  baseDir:
                    description: 'BaseDir has no effect, as in the Platform Operator:
                      data is on the volume.'
                    type: string
                  clusterDataRecoveryPolicy:
                    default: FullRecoveryOnly
                    description: RecoveryPolicy says whether a cluster may start without
                      some members' data.
                    enum:
                    - FullRecoveryOnly
                    - PartialRecoveryMostRecent
                    - PartialRecoveryMostComplete
                    type: string
                  dataRecoveryTimeout:
                    description: DataRecoveryTimeout is how many seconds each step
                      of a recovery may take.
                    format: int32
                    minimum: 0
                    type: integer
                  pvc:
                    description: VolumeClaim describes a volume that each member gets.
                      It outlives the cluster.
                    properties:
                      accessModes:
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadOnlyMany
                          - ReadWriteMany
                          - ReadWriteOncePod
                          type: string
                        maxItems: 4
                        minItems: 1
                        type: array
                      requestStorage:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 8Gi
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        type: string
                    required:
                    - accessModes
                    type: object
                    x-kubernetes-validations:
                    - message: persistence.pvc is immutable
                      rule: self == oldSelf
                  restore:
                    default: {}
                    description: |-
                      Restore names a backup to copy onto the volumes. That needs the Platform
                      Operator's agent, and stalls the cluster.
                    maxProperties: 1
                    properties:
                      bucketConfig:
                        description: Bucket is a place in an object store.
                        properties:
                          bucketURI:
                            minLength: 6
                            type: string
                          secret:
                            description: Secret is the former name of secretName.
                            type: string
                          secretName:
                            description: SecretName names the Secret with the credentials.
                            type: string
                        required:
                        - bucketURI
                        type: object
                      hotBackupResourceName:
                        type: string
                      localConfig:
                        description: LocalBackup is a backup on existing volumes.
                        properties:
                          backupDir:
                            type: string
                          backupFolder:
                            type: string
                          baseDir:
                            type: string
                          pvcNamePrefix:
                            enum:
                            - persistence
                            - hot-restart-persistence
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: persistence.restore is immutable, except that it can
                        be removed
                      rule: self == oldSelf || !(has(self.bucketConfig) || has(self.hotBackupResourceName)
                        || has(self.localConfig))
                  startupAction:
                    description: StartupAction ends a recovery that cannot finish
                      by itself.
                    enum:
                    - ForceStart
                    - PartialStart
                    type: string
                required:
                - pvc
                type: object
                x-kubernetes-validations:
                - message: persistence.startupAction PartialStart needs a partial
                    clusterDataRecoveryPolicy
                  rule: '!has(self.startupAction) || self.startupAction != ''PartialStart''
                    || self.clusterDataRecoveryPolicy != ''FullRecoveryOnly'''
              properties:
                additionalProperties:
                  type: string
                description: Properties are Hazelcast's system properties.
                type: object
              repository:
                default: docker.io/hazelcast/hazelcast
                description: |-
                  Repository is the members' image without its tag. With a licence, the
                  default stands for the Enterprise image.
                maxLength: 255
                minLength: 1
                type: string
              resources:
                description: |-
                  Resources are those of each member's container. A cluster that is created with
                  no word on memory gets a request and a limit of 1Gi.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              scheduledExecutorServices:
                description: ScheduledExecutorServices are added to running members.
                  Changing one restarts them.
                items:
                  description: ScheduledExecutorService runs durable tasks later,
                    or repeatedly.
                  properties:
                    capacity:
                      default: 100
                      description: Capacity limits the tasks.
                      format: int32
                      minimum: 1
                      type: integer
                    capacityPolicy:
                      default: PER_NODE
                      description: CapacityPolicy is what the capacity applies to.
                      enum:
                      - PER_NODE
                      - PER_PARTITION
                      type: string
                    durability:
                      default: 1
                      description: Durability is the number of backups of a task.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      default: default
                      type: string
                    poolSize:
                      default: 16
                      description: PoolSize is the number of threads on each member.
                      format: int32
                      minimum: 1
                      type: integer
                    userCodeNamespace:
                      description: UserCodeNamespace is where the tasks' classes are
                        looked up.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              scheduling:
                description: Scheduling places the members. Its fields are as on a
                  pod.
                properties:
                  affinity:
                    description: Affinity is a group of affinity scheduling rules.
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for
                          the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      podAffinity:
                        description: Describes pod affinity scheduling rules (e.g.
                          co-locate this pod in the same node, zone, etc. as some
                          other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding podAffinityTerm; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: The weights of all of the matched WeightedPodAffinityTerm
                                fields are added per-node to find the most preferred
                                node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated
                                    with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: |-
                                        A label query over a set of resources, in this case pods.
                                        If it's null, this PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      description: |-
                                        MatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                        Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      description: |-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                        Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      description: |-
                                        A label query over the set of namespaces that the term applies to.
                                        The term is applied to the union of the namespaces selected by this field
                                        and the ones listed in the namespaces field.
                                        null selector and null or empty namespaces list means "this pod's namespace".
                                        An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      description: |-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field
                                        and the ones selected by namespaceSelector.
                                        null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      description: |-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                        the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                        whose value of the label with key topologyKey matches that of any node on which any of the
                                        selected pods is running.
                                        Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: |-
                                    weight associated with matching the corresponding podAffinityTerm,
                                    in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to a pod label update), the
                              system may or may not try to eventually evict the pod from its node.
                              When there are multiple elements, the lists of nodes corresponding to each
                              podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: |-
                                Defines a set of pods (namely those matching the labelSelector
                                relative to the given namespace(s)) that this pod should be
                                co-located (affinity) or not co-located (anti-affinity) with,
                                where co-located is defined as running on a node whose value of
                                the label with key <topologyKey> matches that of any node on which
                                a pod of the set of pods is running
                              properties:
                                labelSelector:
                                  description: |-
                                    A label query over a set of resources, in this case pods.
                                    If it's null, this PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  description: |-
                                    MatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                    Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  description: |-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                    Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  description: |-
                                    A label query over the set of namespaces that the term applies to.
                                    The term is applied to the union of the namespaces selected by this field
                                    and the ones listed in the namespaces field.
                                    null selector and null or empty namespaces list means "this pod's namespace".
                                    An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  description: |-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field
                                    and the ones selected by namespaceSelector.
                                    null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  description: |-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                    the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                    whose value of the label with key topologyKey matches that of any node on which any of the
                                    selected pods is running.
                                    Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAntiAffinity:
                        description: Describes pod anti-affinity scheduling rules
                          (e.g. avoid putting this pod in the same node, zone, etc.
                          as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the anti-affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling anti-affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and subtracting
                              "weight" from the sum if the node has pods which matches the corresponding podAffinityTerm; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: The weights of all of the matched WeightedPodAffinityTerm
                                fields are added per-node to find the most preferred
                                node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated
                                    with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: |-
                                        A label query over a set of resources, in this case pods.
                                        If it's null, this PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      description: |-
                                        MatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                        Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      description: |-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                        Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      description: |-
                                        A label query over the set of namespaces that the term applies to.
                                        The term is applied to the union of the namespaces selected by this field
                                        and the ones listed in the namespaces field.
                                        null selector and null or empty namespaces list means "this pod's namespace".
                                        An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      description: |-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field
                                        and the ones selected by namespaceSelector.
                                        null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      description: |-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                        the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                        whose value of the label with key topologyKey matches that of any node on which any of the
                                        selected pods is running.
                                        Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: |-
                                    weight associated with matching the corresponding podAffinityTerm,
                                    in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the anti-affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to a pod label update), the
                              system may or may not try to eventually evict the pod from its node.
                              When there are multiple elements, the lists of nodes corresponding to each
                              podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: |-
                                Defines a set of pods (namely those matching the labelSelector
                                relative to the given namespace(s)) that this pod should be
                                co-located (affinity) or not co-located (anti-affinity) with,
                                where co-located is defined as running on a node whose value of
                                the label with key <topologyKey> matches that of any node on which
                                a pod of the set of pods is running
                              properties:
                                labelSelector:
                                  description: |-
                                    A label query over a set of resources, in this case pods.
                                    If it's null, this PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  description: |-
                                    MatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                    Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  description: |-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                    Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  description: |-
                                    A label query over the set of namespaces that the term applies to.
                                    The term is applied to the union of the namespaces selected by this field
                                    and the ones listed in the namespaces field.
                                    null selector and null or empty namespaces list means "this pod's namespace".
                                    An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  description: |-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field
                                    and the ones selected by namespaceSelector.
                                    null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  description: |-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                    the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                    whose value of the label with key topologyKey matches that of any node on which any of the
                                    selected pods is running.
                                    Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  tolerations:
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    type: array
                  topologySpreadConstraints:
                    items:
                      description: TopologySpreadConstraint specifies how to spread
                        matching pods among the given topology.
                      properties:
                        labelSelector:
                          description: |-
                            LabelSelector is used to find matching pods.
                            Pods that match this label selector are counted to determine the number of pods
                            in their corresponding topology domain.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          description: |-
                            MatchLabelKeys is a set of pod label keys to select the pods over which
                            spreading will be calculated. The keys are used to lookup values from the
                            incoming pod labels, those key-value labels are ANDed with labelSelector
                            to select the group of existing pods over which spreading will be calculated
                            for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector.
                            MatchLabelKeys cannot be set when LabelSelector isn't set.
                            Keys that don't exist in the incoming pod labels will
                            be ignored. A null or empty list means only match against labelSelector.

                            This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          description: |-
                            MaxSkew describes the degree to which pods may be unevenly distributed.
                            When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference
                            between the number of matching pods in the target topology and the global minimum.
                            The global minimum is the minimum number of matching pods in an eligible domain
                            or zero if the number of eligible domains is less than MinDomains.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 2/2/1:
                            In this case, the global minimum is 1.
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |   P   |
                            - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2;
                            scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2)
                            violate MaxSkew(1).
                            - if MaxSkew is 2, incoming pod can be scheduled onto any zone.
                            When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence
                            to topologies that satisfy it.
                            It's a required field. Default value is 1 and 0 is not allowed.
                          format: int32
                          type: integer
                        minDomains:
                          description: |-
                            MinDomains indicates a minimum number of eligible domains.
                            When the number of eligible domains with matching topology keys is less than minDomains,
                            Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed.
                            And when the number of eligible domains with matching topology keys equals or greater than minDomains,
                            this value has no effect on scheduling.
                            As a result, when the number of eligible domains is less than minDomains,
                            scheduler won't schedule more than maxSkew Pods to those domains.
                            If value is nil, the constraint behaves as if MinDomains is equal to 1.
                            Valid values are integers greater than 0.
                            When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                            For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same
                            labelSelector spread as 2/2/2:
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |  P P  |
                            The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0.
                            In this situation, new pod with the same labelSelector cannot be scheduled,
                            because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones,
                            it will violate MaxSkew.
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          description: |-
                            NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector
                            when calculating pod topology spread skew. Options are:
                            - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations.
                            - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                            If this value is nil, the behavior is equivalent to the Honor policy.
                          type: string
                        nodeTaintsPolicy:
                          description: |-
                            NodeTaintsPolicy indicates how we will treat node taints when calculating
                            pod topology spread skew. Options are:
                            - Honor: nodes without taints, along with tainted nodes for which the incoming pod
                            has a toleration, are included.
                            - Ignore: node taints are ignored. All nodes are included.

                            If this value is nil, the behavior is equivalent to the Ignore policy.
                          type: string
                        topologyKey:
                          description: |-
                            TopologyKey is the key of node labels. Nodes that have a label with this key
                            and identical values are considered to be in the same topology.
                            We consider each <key, value> as a "bucket", and try to put balanced number
                            of pods into each bucket.
                            We define a domain as a particular instance of a topology.
                            Also, we define an eligible domain as a domain whose nodes meet the requirements of
                            nodeAffinityPolicy and nodeTaintsPolicy.
                            e.g. If TopologyKey is "kubernetes.io/hostname", each Node is a domain of that topology.
                            And, if TopologyKey is "topology.kubernetes.io/zone", each zone is a domain of that topology.
                            It's a required field.
                          type: string
                        whenUnsatisfiable:
                          description: |-
                            WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy
                            the spread constraint.
                            - DoNotSchedule (default) tells the scheduler not to schedule it.
                            - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                              but giving higher precedence to topologies that would help reduce the
                              skew.
                            A constraint is considered "Unsatisfiable" for an incoming pod
                            if and only if every possible node assignment for that pod would violate
                            "MaxSkew" on some topology.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 3/1/1:
                            | zone1 | zone2 | zone3 |
                            | P P P |   P   |   P   |
                            If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled
                            to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies
                            MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler
                            won't make it *more* imbalanced.
                            It's a required field.
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                type: object
              serialization:
                description: Serialization says how objects become bytes.
                properties:
                  allowUnsafe:
                    type: boolean
                  byteOrder:
                    default: BigEndian
                    enum:
                    - Native
                    - BigEndian
                    - LittleEndian
                    type: string
                  compactSerialization:
                    description: CompactSerialization registers classes for the compact
                      format.
                    minProperties: 1
                    properties:
                      classes:
                        description: Classes are serialized by reflection.
                        items:
                          type: string
                        type: array
                      serializers:
                        items:
                          type: string
                        type: array
                    type: object
                  dataSerializableFactories:
                    description: DataSerializableFactories are class names. A factory's
                      id is its index.
                    items:
                      type: string
                    type: array
                  enableCompression:
                    type: boolean
                  enableSharedObject:
                    type: boolean
                  globalSerializer:
                    description: GlobalSerializer handles the classes that no other
                      serializer does.
                    properties:
                      className:
                        type: string
                      overrideJavaSerialization:
                        type: boolean
                    required:
                    - className
                    type: object
                  javaSerializationFilter:
                    description: JavaFilter says which classes may be loaded.
                    minProperties: 1
                    properties:
                      blacklist:
                        description: JavaClasses selects classes.
                        minProperties: 1
                        properties:
                          classes:
                            items:
                              type: string
                            type: array
                          packages:
                            items:
                              type: string
                            type: array
                          prefixes:
                            items:
                              type: string
                            type: array
                        type: object
                      whitelist:
                        description: JavaClasses selects classes.
                        minProperties: 1
                        properties:
                          classes:
                            items:
                              type: string
                            type: array
                          packages:
                            items:
                              type: string
                            type: array
                          prefixes:
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                  overrideDefaultSerializers:
                    type: boolean
                  portableFactories:
                    description: PortableFactories are class names. A factory's id
                      is its index.
                    items:
                      type: string
                    type: array
                  serializers:
                    items:
                      description: Serializer gives the class typeClass the serializer
                        className.
                      properties:
                        className:
                          type: string
                        typeClass:
                          type: string
                      required:
                      - className
                      - typeClass
                      type: object
                    type: array
                type: object
              serviceAccountName:
                description: ServiceAccountName names an account to use instead of
                  one made for the cluster.
                type: string
              sql:
                description: SQL sets up the query engine.
                properties:
                  catalogPersistenceEnabled:
                    description: CatalogPersistenceEnabled keeps mappings and views
                      on disk.
                    type: boolean
                  statementTimeout:
                    description: StatementTimeout is in milliseconds; 0 is none.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              tls:
                description: TLS encrypts the connections of members, clients and
                  WAN replication. It needs Enterprise.
                properties:
                  mutualAuthentication:
                    default: None
                    description: MutualAuthentication says whether a peer must show
                      a certificate.
                    enum:
                    - None
                    - Required
                    - Optional
                    type: string
                  secretName:
                    description: |-
                      SecretName names a Secret with tls.crt, tls.key and, optionally, ca.crt for
                      the issuers of clients and wan.crt for the certificates of other clusters.
                    minLength: 1
                    type: string
                required:
                - secretName
                type: object
              userCodeDeployment:
                description: UserCodeDeployment puts the user's classes on the members'
                  class path.
                properties:
                  bucketConfig:
                    description: BucketConfig needs the Platform Operator's agent,
                      and stalls the cluster.
                    properties:
                      bucketURI:
                        minLength: 6
                        type: string
                      secret:
                        description: Secret is the former name of secretName.
                        type: string
                      secretName:
                        description: SecretName names the Secret with the credentials.
                        type: string
                    required:
                    - bucketURI
                    type: object
                  clientEnabled:
                    description: ClientEnabled lets clients send classes to the members.
                    type: boolean
                  configMaps:
                    description: ConfigMaps name ConfigMaps whose keys are the files.
                    items:
                      type: string
                    type: array
                  remoteURLs:
                    description: RemoteURLs name files that each pod downloads before
                      its member starts, by HTTP or HTTPS.
                    items:
                      type: string
                    type: array
                  triggerSequence:
                    description: TriggerSequence restarts the members whenever it
                      changes.
                    type: string
                type: object
              userCodeNamespaces:
                description: UserCodeNamespaces turns on separate class loaders for
                  users' code. It needs Enterprise.
                properties:
                  classFilter:
                    description: JavaFilter says which classes may be loaded.
                    minProperties: 1
                    properties:
                      blacklist:
                        description: JavaClasses selects classes.
                        minProperties: 1
                        properties:
                          classes:
                            items:
                              type: string
                            type: array
                          packages:
                            items:
                              type: string
                            type: array
                          prefixes:
                            items:
                              type: string
                            type: array
                        type: object
                      whitelist:
                        description: JavaClasses selects classes.
                        minProperties: 1
                        properties:
                          classes:
                            items:
                              type: string
                            type: array
                          packages:
                            items:
                              type: string
                            type: array
                          prefixes:
                            items:
                              type: string
                            type: array
                        type: object
                    type: object
                type: object
              version:
                default: 5.7.0
                description: Version is the image's tag.
                minLength: 1
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .highAvailabilityMode
              message: highAvailabilityMode is immutable
              rule: 'has(self.highAvailabilityMode) ? has(oldSelf.highAvailabilityMode)
                && self.highAvailabilityMode == oldSelf.highAvailabilityMode : !has(oldSelf.highAvailabilityMode)'
            - fieldPath: .persistence
              message: persistence cannot be turned on or off after creation
              rule: has(self.persistence) == has(oldSelf.persistence)
            - fieldPath: .cpSubsystem
              message: cpSubsystem cannot be turned on or off after creation
              rule: has(self.cpSubsystem) == has(oldSelf.cpSubsystem)
            - fieldPath: .localDevices
              message: localDevices cannot be added or removed after creation
              rule: has(self.localDevices) == has(oldSelf.localDevices)
            - fieldPath: .sql
              message: sql.catalogPersistenceEnabled cannot be turned off
              rule: self.?sql.catalogPersistenceEnabled.orValue(false) || !oldSelf.?sql.catalogPersistenceEnabled.orValue(false)
            - fieldPath: .clusterSize
              message: clusterSize must be 0, 3, 5 or 7 with cpSubsystem
              rule: '!has(self.cpSubsystem) || self.clusterSize in [0, 3, 5, 7]'
            - fieldPath: .clusterSize
              message: clusterSize can change only to and from 0 with cpSubsystem
              rule: '!has(self.cpSubsystem) || self.clusterSize == oldSelf.clusterSize
                || self.clusterSize == 0 || oldSelf.clusterSize == 0'
            - fieldPath: .cpSubsystem
              message: cpSubsystem.pvc is required without persistence
              rule: '!has(self.cpSubsystem) || has(self.cpSubsystem.pvc) || has(self.persistence)'
            - fieldPath: .sql
              message: sql.catalogPersistenceEnabled needs persistence
              rule: has(self.persistence) || !self.?sql.catalogPersistenceEnabled.orValue(false)
            - fieldPath: .jet
              message: jet.instance.losslessRestartEnabled needs persistence
              rule: has(self.persistence) || !self.?jet.instance.losslessRestartEnabled.orValue(false)
            - fieldPath: .nativeMemory
              message: nativeMemory.allocatorType must be POOLED with persistence
              rule: '!has(self.persistence) || !has(self.nativeMemory) || self.nativeMemory.allocatorType
                == ''POOLED'''
            - fieldPath: .localDevices
              message: localDevices needs nativeMemory
              rule: '!has(self.localDevices) || size(self.localDevices) == 0 || has(self.nativeMemory)'
            - fieldPath: .licenseKeySecretName
              messageExpression: '(has(self.persistence) ? ''persistence'' : has(self.tls)
                ? ''tls'' : has(self.nativeMemory) ? ''nativeMemory'' : has(self.cpSubsystem)
                ? ''cpSubsystem'' : ''userCodeNamespaces'') + '' needs Hazelcast Enterprise:
                set licenseKeySecretName'''
              rule: has(self.licenseKeySecretName) && size(self.licenseKeySecretName)
                > 0 || has(self.licenseKeySecret) && size(self.licenseKeySecret) >
                0 || !(has(self.persistence) || has(self.tls) || has(self.nativeMemory)
                || has(self.cpSubsystem) || has(self.userCodeNamespaces))
            - fieldPath: .licenseKeySecretName
              message: 'repository is that of Hazelcast Enterprise: set licenseKeySecretName'
              rule: has(self.licenseKeySecretName) && size(self.licenseKeySecretName)
                > 0 || has(self.licenseKeySecret) && size(self.licenseKeySecret) >
                0 || !has(self.repository) || !self.repository.endsWith('hazelcast-enterprise')
          status:
            default:
              observedGeneration: -1
            description: HazelcastStatus is what was last seen of the cluster.
            properties:
              clusterSize:
                description: ClusterSize is the number of pods.
                format: int32
                type: integer
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              hazelcastClusterStatus:
                description: ClusterStatus describes the cluster as a whole.
                properties:
                  readyMembers:
                    description: |-
                      ReadyMembers counts the members that are ready and in the cluster, and
                      those that are wanted: "2/3".
                    type: string
                type: object
              heldSet:
                description: HeldSet names a stop or restart that waits for an approval,
                  since it would lose data.
                type: string
              intent:
                description: |-
                  Intent is present from just before a request to create is sent until
                  its result has been seen.
                properties:
                  deadline:
                    description: Deadline is when the request's result should have
                      shown.
                    format: date-time
                    type: string
                  fingerprint:
                    description: Fingerprint is equal for requests whose results cannot
                      be told apart.
                    type: string
                  overdue:
                    description: Overdue is set once a search after the deadline has
                      found nothing.
                    type: boolean
                  preexisting:
                    description: |-
                      Preexisting has the ids of the resources that matched the request before
                      it was sent.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  settings:
                    description: Settings is a hash of the requested values of the
                      fields that can change later.
                    type: string
                required:
                - deadline
                - fingerprint
                type: object
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              matchedGeneration:
                description: |-
                  MatchedGeneration is the last generation that a resource which can change
                  was seen to match. If it differs from that one again, somebody changed it.
                format: int64
                type: integer
              members:
                description: Members has an entry for each pod.
                items:
                  description: MemberStatus describes a pod, and the member in it.
                  properties:
                    connected:
                      description: Connected says that the member answers Lockstep.
                      type: boolean
                    ip:
                      type: string
                    lite:
                      description: Lite marks a member that holds no data.
                      type: boolean
                    master:
                      description: Master marks the member that coordinates the cluster.
                      type: boolean
                    message:
                      description: Message explains the reason.
                      type: string
                    ownedPartitions:
                      description: OwnedPartitions counts the partitions whose primary
                        copy the member has.
                      format: int32
                      type: integer
                    podName:
                      type: string
                    reason:
                      description: Reason says in a word what is wrong with the member.
                      type: string
                    restartCount:
                      description: RestartCount is that of the member's container.
                      format: int32
                      type: integer
                    state:
                      description: 'State is the member''s own: STARTING, ACTIVE,
                        PASSIVE or SHUT_DOWN.'
                      type: string
                    uid:
                      description: UID is the member's UUID in the cluster.
                      type: string
                    version:
                      description: Version is that of Hazelcast.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: Message is that of the Ready condition.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              phase:
                description: Phase is Running while Ready is true, and Failed while
                  Stalled is.
                enum:
                - Pending
                - Running
                - Failed
                - Terminating
                type: string
              restore:
                description: RestoreStatus describes the loading of persisted data.
                properties:
                  activeSince:
                    description: |-
                      ActiveSince is when the oldest member had started, the last time that the
                      cluster was seen active. A passive cluster is activated once after each start.
                    format: date-time
                    type: string
                  remainingDataLoadTime:
                    description: RemainingDataLoadTime is how many seconds they may
                      still take to load.
                    format: int64
                    type: integer
                  remainingValidationTime:
                    description: RemainingValidationTime is how many seconds the members
                      will still wait for each other.
                    format: int64
                    type: integer
                  state:
                    description: RestoreState is how far the members are with loading
                      persisted data.
                    enum:
                    - Unknown
                    - InProgress
                    - Succeeded
                    - Failed
                    type: string
                type: object
              selector:
                description: Selector selects the pods.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must suit a Service and a StatefulSet: up to 52
            lower-case letters, digits and dashes, beginning with a letter'
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.clusterSize
        statusReplicasPath: .status.clusterSize
      status: {}
