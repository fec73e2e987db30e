---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: previews.lockstep.gitops
spec:
  group: lockstep.gitops
  names:
    kind: Preview
    listKind: PreviewList
    plural: previews
    singular: preview
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Preview gives each pull request a plan, an environment, or both.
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
            description: PreviewSpec describes a Preview.
            properties:
              allowForks:
                description: |-
                  AllowForks admits a pull request from a fork, at each commit that a
                  maintainer approves.
                type: boolean
              environment:
                description: Environment turns environments on.
                properties:
                  allowPaid:
                    description: |-
                      AllowPaid admits what costs money outside the cluster: Instaclustr's kinds,
                      and Services of type LoadBalancer.
                    type: boolean
                  chartRepositories:
                    description: |-
                      ChartRepositories are URLs that charts may come from, besides those that the
                      source's apps apply. Listing one also lets an environment use the credential
                      of a HelmRepository or OCIRepository that has it.
                    items:
                      pattern: ^(https?|oci)://[^\s@]+$
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  extraRules:
                    description: ExtraRules let an environment hold further kinds.
                    items:
                      description: |-
                        PolicyRule holds information that describes a policy rule, but does not contain information
                        about who the rule applies to or which namespace the rule applies to.
                      properties:
                        apiGroups:
                          description: |-
                            apiGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                            the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        nonResourceURLs:
                          description: |-
                            nonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                            Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                            Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: resourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: resources is a list of resources this rule
                            applies to. '*' represents all resources.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        verbs:
                          description: verbs is a list of Verbs that apply to ALL
                            the ResourceKinds contained in this rule. '*' represents
                            all verbs.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - verbs
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  filter:
                    description: Filter says which pull requests get one.
                    properties:
                      baseBranch:
                        description: BaseBranch defaults to the branch that the source
                          follows, if it does.
                        type: string
                      drafts:
                        description: Drafts admits draft pull requests.
                        type: boolean
                      labels:
                        description: Labels must all be on the pull request.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                  lifetime:
                    default: 168h
                    description: Lifetime is how long an environment lasts after its
                      last deployment.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of 1s or more
                      rule: duration(self) >= duration('1s')
                  limit:
                    default: 10
                    description: Limit is how many environments there may be. Further
                      ones wait.
                    minimum: 1
                    type: integer
                  network:
                    description: Network opens more than an environment has by default.
                    properties:
                      annotations:
                        description: |-
                          Annotations are the keys that may be used though they can claim a host or
                          an address, or configure the ingress controller.
                        items:
                          pattern: ^\S+$
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      egress:
                        description: Egress admits more traffic out of an environment,
                          as in a NetworkPolicy.
                        items:
                          description: |-
                            NetworkPolicyEgressRule describes a particular set of traffic that is allowed out of pods
                            matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and to.
                            This type is beta-level in 1.8
                          properties:
                            ports:
                              description: |-
                                ports is a list of destination ports for outgoing traffic.
                                Each item in this list is combined using a logical OR. If this field is
                                empty or missing, this rule matches all ports (traffic not restricted by port).
                                If this field is present and contains at least one item, then this rule allows
                                traffic only if the traffic matches at least one port in the list.
                              items:
                                description: NetworkPolicyPort describes a port to
                                  allow traffic on
                                properties:
                                  endPort:
                                    description: |-
                                      endPort indicates that the range of ports from port to endPort if set, inclusive,
                                      should be allowed by the policy. This field cannot be defined if the port field
                                      is not defined or if the port field is defined as a named (string) port.
                                      The endPort must be equal or greater than port.
                                    format: int32
                                    type: integer
                                  port:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: |-
                                      port represents the port on the given protocol. This can either be a numerical or named
                                      port on a pod. If this field is not provided, this matches all port names and
                                      numbers.
                                      If present, only traffic on the specified protocol AND port will be matched.
                                    x-kubernetes-int-or-string: true
                                  protocol:
                                    description: |-
                                      protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                      If not specified, this field defaults to TCP.
                                    type: string
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            to:
                              description: |-
                                to is a list of destinations for outgoing traffic of pods selected for this rule.
                                Items in this list are combined using a logical OR operation. If this field is
                                empty or missing, this rule matches all destinations (traffic not restricted by
                                destination). If this field is present and contains at least one item, this rule
                                allows traffic only if the traffic matches at least one item in the to list.
                              items:
                                description: |-
                                  NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                                  fields are allowed
                                properties:
                                  ipBlock:
                                    description: |-
                                      ipBlock defines policy on a particular IPBlock. If this field is set then
                                      neither of the other fields can be.
                                    properties:
                                      cidr:
                                        description: |-
                                          cidr is a string representing the IPBlock
                                          Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                        type: string
                                      except:
                                        description: |-
                                          except is a slice of CIDRs that should not be included within an IPBlock
                                          Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                          Except values will be rejected if they are outside the cidr range
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - cidr
                                    type: object
                                  namespaceSelector:
                                    description: |-
                                      namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                      standard label selector semantics; if present but empty, it selects all namespaces.

                                      If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                      the pods matching podSelector in the namespaces selected by namespaceSelector.
                                      Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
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
                                  podSelector:
                                    description: |-
                                      podSelector is a label selector which selects pods. This field follows standard label
                                      selector semantics; if present but empty, it selects all pods.

                                      If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                      the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                      Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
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
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      hosts:
                        description: |-
                          Hosts may be claimed besides that of the URL. They may use the variables.
                          "*.example.com" stands for all names below it, and "*" for any or none.
                        items:
                          pattern: ^(\*|(\*\.)?[^\s*/:]+)$
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      ingress:
                        description: Ingress admits more traffic into an environment,
                          as in a NetworkPolicy.
                        items:
                          description: |-
                            NetworkPolicyIngressRule describes a particular set of traffic that is allowed to the pods
                            matched by a NetworkPolicySpec's podSelector. The traffic must match both ports and from.
                          properties:
                            from:
                              description: |-
                                from is a list of sources which should be able to access the pods selected for this rule.
                                Items in this list are combined using a logical OR operation. If this field is
                                empty or missing, this rule matches all sources (traffic not restricted by
                                source). If this field is present and contains at least one item, this rule
                                allows traffic only if the traffic matches at least one item in the from list.
                              items:
                                description: |-
                                  NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                                  fields are allowed
                                properties:
                                  ipBlock:
                                    description: |-
                                      ipBlock defines policy on a particular IPBlock. If this field is set then
                                      neither of the other fields can be.
                                    properties:
                                      cidr:
                                        description: |-
                                          cidr is a string representing the IPBlock
                                          Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                        type: string
                                      except:
                                        description: |-
                                          except is a slice of CIDRs that should not be included within an IPBlock
                                          Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                          Except values will be rejected if they are outside the cidr range
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - cidr
                                    type: object
                                  namespaceSelector:
                                    description: |-
                                      namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                      standard label selector semantics; if present but empty, it selects all namespaces.

                                      If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                      the pods matching podSelector in the namespaces selected by namespaceSelector.
                                      Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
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
                                  podSelector:
                                    description: |-
                                      podSelector is a label selector which selects pods. This field follows standard label
                                      selector semantics; if present but empty, it selects all pods.

                                      If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                      the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                      Otherwise it selects the pods matching podSelector in the policy's own namespace.
                                    properties:
                                      matchExpressions:
                                        description: matchExpressions is a list of
                                          label selector requirements. The requirements
                                          are ANDed.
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
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            ports:
                              description: |-
                                ports is a list of ports which should be made accessible on the pods selected for
                                this rule. Each item in this list is combined using a logical OR. If this field is
                                empty or missing, this rule matches all ports (traffic not restricted by port).
                                If this field is present and contains at least one item, then this rule allows
                                traffic only if the traffic matches at least one port in the list.
                              items:
                                description: NetworkPolicyPort describes a port to
                                  allow traffic on
                                properties:
                                  endPort:
                                    description: |-
                                      endPort indicates that the range of ports from port to endPort if set, inclusive,
                                      should be allowed by the policy. This field cannot be defined if the port field
                                      is not defined or if the port field is defined as a named (string) port.
                                      The endPort must be equal or greater than port.
                                    format: int32
                                    type: integer
                                  port:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: |-
                                      port represents the port on the given protocol. This can either be a numerical or named
                                      port on a pod. If this field is not provided, this matches all port names and
                                      numbers.
                                      If present, only traffic on the specified protocol AND port will be matched.
                                    x-kubernetes-int-or-string: true
                                  protocol:
                                    description: |-
                                      protocol represents the protocol (TCP, UDP, or SCTP) which traffic must match.
                                      If not specified, this field defaults to TCP.
                                    type: string
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      ingressController:
                        description: |-
                          IngressController selects the pods that serve Ingresses. The default is
                          the usual labels of well-known controllers, outside of environments.
                        items:
                          description: |-
                            NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                            fields are allowed
                          properties:
                            ipBlock:
                              description: |-
                                ipBlock defines policy on a particular IPBlock. If this field is set then
                                neither of the other fields can be.
                              properties:
                                cidr:
                                  description: |-
                                    cidr is a string representing the IPBlock
                                    Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                  type: string
                                except:
                                  description: |-
                                    except is a slice of CIDRs that should not be included within an IPBlock
                                    Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                    Except values will be rejected if they are outside the cidr range
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - cidr
                              type: object
                            namespaceSelector:
                              description: |-
                                namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                                standard label selector semantics; if present but empty, it selects all namespaces.

                                If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                                the pods matching podSelector in the namespaces selected by namespaceSelector.
                                Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                            podSelector:
                              description: |-
                                podSelector is a label selector which selects pods. This field follows standard label
                                selector semantics; if present but empty, it selects all pods.

                                If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                                the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                                Otherwise it selects the pods matching podSelector in the policy's own namespace.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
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
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      services:
                        description: 'Services lists what a Service may use: NodePort,
                          ExternalIP or ExternalName.'
                        items:
                          description: ServiceFeature is a way for a Service to reach
                            beyond its namespace.
                          enum:
                          - NodePort
                          - ExternalIP
                          - ExternalName
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                  path:
                    description: Path is the folder to apply.
                    minLength: 1
                    type: string
                  podSecurity:
                    default: baseline
                    description: PodSecurity is the Pod Security Standard that is
                      enforced.
                    enum:
                    - baseline
                    - restricted
                    type: string
                  quota:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Quota limits each environment, as a ResourceQuota's
                      spec.hard.
                    type: object
                  requiredChecks:
                    description: RequiredChecks must have passed on a commit before
                      it is deployed.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  secrets:
                    description: |-
                      Secrets of this namespace are copied into each environment, where the pull
                      request can read them.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                  serviceAccountName:
                    description: |-
                      ServiceAccountName is the account that makes the namespaces and all that
                      confines them. It has the default of a Kustomization's.
                    type: string
                  substitute:
                    additionalProperties:
                      type: string
                    description: Substitute has variables besides PR_NUMBER, PR_COMMIT
                      and PR_NAMESPACE.
                    type: object
                  timeout:
                    default: 10m
                    description: Timeout is how long an environment has to become
                      healthy.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of 30s or more
                      rule: duration(self) >= duration('30s')
                  url:
                    description: |-
                      URL is where the environment is served. It may use the variables. A host
                      with one of the pull request's is the environment's own, for its Ingresses.
                    pattern: ^https?://[^\s<>]+$
                    type: string
                required:
                - path
                type: object
              interval:
                description: Interval is how often the pull requests are listed.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of 1s or more
                  rule: duration(self) >= duration('1s')
              plan:
                description: Plan, even if empty, turns plans on.
                properties:
                  context:
                    description: Context names the status. It defaults to lockstep/<cluster
                      name>/plan.
                    maxLength: 200
                    type: string
                type: object
              providerRef:
                description: ProviderRef names a Provider in this namespace, for the
                  same repository.
                properties:
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              sourceRef:
                description: SourceRef names a GitRepository in this namespace or,
                  for a Report, an OCIRepository.
                properties:
                  kind:
                    description: Kind is GitRepository unless it is given.
                    enum:
                    - GitRepository
                    - OCIRepository
                    type: string
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              suspend:
                description: Suspend leaves plans and environments as they are.
                type: boolean
            required:
            - interval
            - providerRef
            - sourceRef
            type: object
            x-kubernetes-validations:
            - message: give plan, environment or both
              rule: has(self.plan) || has(self.environment)
            - message: sourceRef must name a GitRepository
              rule: '!has(self.sourceRef.kind) || self.sourceRef.kind == ''GitRepository'''
          status:
            default:
              observedGeneration: -1
            description: PreviewStatus has the pull requests that are being previewed.
            properties:
              conditions:
                description: |-
                  Conditions say whether Lockstep can do what the spec asks, and not how a
                  commit or a pull request fares.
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
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              planContext:
                description: PlanContext is the name under which the plans' statuses
                  are posted.
                type: string
              pullRequests:
                items:
                  description: PullRequest is how the preview of one pull request
                    stands.
                  properties:
                    commentDigest:
                      type: string
                    commentID:
                      description: CommentID and CommentDigest identify the comment
                        and its last text.
                      format: int64
                      type: integer
                    commit:
                      description: 'Commit is the newest head that may be used: of
                        a fork, the newest approved.'
                      type: string
                    environment:
                      description: Environment is how a pull request's environment
                        stands.
                      properties:
                        commit:
                          description: Commit is the one that was last deployed, at
                            DeployedAt.
                          type: string
                        deployedAt:
                          format: date-time
                          type: string
                        message:
                          description: Message explains a failure.
                          type: string
                        namespace:
                          description: Namespace is set from just before it is made
                            until it is gone.
                          type: string
                        phase:
                          description: Phase is where an environment is in its life.
                          type: string
                        url:
                          type: string
                        waitingFor:
                          description: WaitingFor says what keeps the newest commit
                            from being deployed.
                          type: string
                      required:
                      - phase
                      type: object
                    error:
                      description: Error is what last went wrong with this pull request
                        alone.
                      type: string
                    number:
                      type: integer
                    plan:
                      description: Verdict is a commit status.
                      properties:
                        commit:
                          type: string
                        description:
                          type: string
                        posted:
                          description: |-
                            Posted is the state that the forge was last given. It is cleared when the
                            description changes, so the verdict stands there once it equals State.
                          enum:
                          - pending
                          - success
                          - failure
                          - superseded
                          type: string
                        state:
                          description: State is a verdict, in the words of a commit
                            status.
                          enum:
                          - pending
                          - success
                          - failure
                          - superseded
                          type: string
                      required:
                      - commit
                      - description
                      - state
                      type: object
                  required:
                  - number
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'with an environment, the name is part of a namespace''s: at most
            40 letters, digits and dashes'
          rule: '!has(self.spec.environment) || self.metadata.name.matches(''^[a-z0-9-]{1,40}$'')'
    served: true
    storage: true
    subresources:
      status: {}
