---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    kustomize.toolkit.fluxcd.io/substitute: disabled
  name: helmreleases.helm.toolkit.fluxcd.io
spec:
  group: helm.toolkit.fluxcd.io
  names:
    categories:
    - all
    - fluxcd
    - fluxcd-appliers
    kind: HelmRelease
    listKind: HelmReleaseList
    plural: helmreleases
    shortNames:
    - hr
    singular: helmrelease
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v2
    schema:
      openAPIV3Schema:
        description: HelmRelease is the Schema for the helmreleases API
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
            description: HelmReleaseSpec defines the desired state of a Helm release.
            properties:
              chart:
                description: |-
                  Chart defines the template of the v1.HelmChart that should be created
                  for this HelmRelease.
                properties:
                  metadata:
                    description: ObjectMeta holds the template for metadata like labels
                      and annotations.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          Annotations is an unstructured key value map stored with a resource that may be
                          set by external tools to store and retrieve arbitrary metadata. They are not
                          queryable and should be preserved when modifying objects.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/annotations/
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          Map of string keys and values that can be used to organize and categorize
                          (scope and select) objects.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/
                        type: object
                    type: object
                  spec:
                    description: Spec holds the template for the v1.HelmChartSpec
                      for this HelmRelease.
                    properties:
                      chart:
                        description: The name or path the Helm chart is available
                          at in the SourceRef.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      ignoreMissingValuesFiles:
                        description: IgnoreMissingValuesFiles controls whether to
                          silently ignore missing values files rather than failing.
                        type: boolean
                      interval:
                        description: |-
                          Interval at which to check the v1.Source for updates. Defaults to
                          'HelmReleaseSpec.Interval'.
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                      reconcileStrategy:
                        default: ChartVersion
                        description: |-
                          Determines what enables the creation of a new artifact. Valid values are
                          ('ChartVersion', 'Revision').
                          See the documentation of the values for an explanation on their behavior.
                          Defaults to ChartVersion when omitted.
                        enum:
                        - ChartVersion
                        - Revision
                        type: string
                      sourceRef:
                        description: The name and namespace of the v1.Source the chart
                          is available at.
                        properties:
                          apiVersion:
                            description: APIVersion of the referent.
                            type: string
                          kind:
                            description: Kind of the referent.
                            enum:
                            - HelmRepository
                            - GitRepository
                            - Bucket
                            type: string
                          name:
                            description: Name of the referent.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace of the referent.
                            maxLength: 63
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      valuesFiles:
                        description: |-
                          Alternative list of values files to use as the chart values (values.yaml
                          is not included by default), expected to be a relative path in the SourceRef.
                          Values files are merged in the order of this list with the last file overriding
                          the first. Ignored when omitted.
                        items:
                          type: string
                        type: array
                      verify:
                        description: |-
                          Verify contains the secret name containing the trusted public keys
                          used to verify the signature and specifies which provider to use to check
                          whether OCI image is authentic.
                          This field is only supported for OCI sources.
                          Chart dependencies, which are not bundled in the umbrella chart artifact,
                          are not verified.
                        properties:
                          provider:
                            default: cosign
                            description: Provider specifies the technology used to
                              sign the OCI Helm chart.
                            enum:
                            - cosign
                            - notation
                            type: string
                          secretRef:
                            description: |-
                              SecretRef specifies the Kubernetes Secret containing the
                              trusted public keys.
                            properties:
                              name:
                                description: Name of the referent.
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - provider
                        type: object
                      version:
                        default: '*'
                        description: |-
                          Version semver expression, ignored for charts from v1.GitRepository and
                          v1beta2.Bucket sources. Defaults to latest when omitted.
                        type: string
                    required:
                    - chart
                    - sourceRef
                    type: object
                required:
                - spec
                type: object
              chartRef:
                description: |-
                  ChartRef holds a reference to a source controller resource containing the
                  Helm chart artifact.
                properties:
                  apiVersion:
                    description: APIVersion of the referent.
                    type: string
                  kind:
                    description: Kind of the referent.
                    enum:
                    - OCIRepository
                    - HelmChart
                    - ExternalArtifact
                    type: string
                  name:
                    description: Name of the referent.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: |-
                      Namespace of the referent, defaults to the namespace of the Kubernetes
                      resource object that contains the reference.
                    maxLength: 63
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
              commonMetadata:
                description: |-
                  CommonMetadata specifies the common labels and annotations that are
                  applied to all resources. Any existing label or annotation will be
                  overridden if its key matches a common one.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to be added to the object's metadata.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to be added to the object's metadata.
                    type: object
                type: object
              dependsOn:
                description: |-
                  DependsOn may contain a DependencyReference slice with
                  references to HelmRelease resources that must be ready before this HelmRelease
                  can be reconciled.
                items:
                  description: |-
                    DependencyReference contains enough information to locate the referenced Kubernetes resource object
                    and optional CEL expression to assess its readiness.
                  properties:
                    name:
                      description: Name of the referent.
                      type: string
                    namespace:
                      description: |-
                        Namespace of the referent, defaults to the namespace of the resource
                        object that contains the reference.
                      type: string
                    readyExpr:
                      description: |-
                        ReadyExpr is a CEL expression that can be used to assess the readiness
                        of a dependency. When specified, the built-in readiness check
                        is replaced by the logic defined in the CEL expression.
                        To make the CEL expression additive to the built-in readiness check,
                        the feature gate `AdditiveCELDependencyCheck` must be set to `true`.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              driftDetection:
                description: |-
                  DriftDetection holds the configuration for detecting and handling
                  differences between the manifest in the Helm storage and the resources
                  currently existing in the cluster.
                properties:
                  ignore:
                    description: |-
                      Ignore contains a list of rules for specifying which changes to ignore
                      during diffing.
                    items:
                      description: |-
                        IgnoreRule defines a rule to selectively disregard specific changes during
                        the drift detection process.
                      properties:
                        paths:
                          description: |-
                            Paths is a list of JSON Pointer (RFC 6901) paths to be excluded from
                            consideration in a Kubernetes object.
                          items:
                            type: string
                          type: array
                        target:
                          description: |-
                            Target is a selector for specifying Kubernetes objects to which this
                            rule applies.
                            If Target is not set, the Paths will be ignored for all Kubernetes
                            objects within the manifest of the Helm release.
                          properties:
                            annotationSelector:
                              description: |-
                                AnnotationSelector is a string that follows the label selection expression
                                https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#api
                                It matches with the resource annotations.
                              type: string
                            group:
                              description: |-
                                Group is the API group to select resources from.
                                Together with Version and Kind it is capable of unambiguously identifying and/or selecting resources.
                                https://github.com/kubernetes/community/blob/master/contributors/design-proposals/api-machinery/api-group.md
                              type: string
                            kind:
                              description: |-
                                Kind of the API Group to select resources from.
                                Together with Group and Version it is capable of unambiguously
                                identifying and/or selecting resources.
                                https://github.com/kubernetes/community/blob/master/contributors/design-proposals/api-machinery/api-group.md
                              type: string
                            labelSelector:
                              description: |-
                                LabelSelector is a string that follows the label selection expression
                                https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#api
                                It matches with the resource labels.
                              type: string
                            name:
                              description: Name to match resources with.
                              type: string
                            namespace:
                              description: Namespace to select resources from.
                              type: string
                            version:
                              description: |-
                                Version of the API Group to select resources from.
                                Together with Group and Kind it is capable of unambiguously identifying and/or selecting resources.
                                https://github.com/kubernetes/community/blob/master/contributors/design-proposals/api-machinery/api-group.md
                              type: string
                          type: object
                      required:
                      - paths
                      type: object
                    type: array
                  mode:
                    description: |-
                      Mode defines how differences should be handled between the Helm manifest
                      and the manifest currently applied to the cluster.
                      If not explicitly set, it defaults to DiffModeDisabled.
                    enum:
                    - enabled
                    - warn
                    - disabled
                    type: string
                type: object
              healthCheckExprs:
                description: |-
                  HealthCheckExprs is a list of healthcheck expressions for evaluating the
                  health of custom resources using Common Expression Language (CEL).
                  The expressions are evaluated only when the specific Helm action
                  taking place has wait enabled, i.e. DisableWait is false, and the
                  'poller' WaitStrategy is used.
                items:
                  description: CustomHealthCheck defines the health check for custom
                    resources.
                  properties:
                    apiVersion:
                      description: APIVersion of the custom resource under evaluation.
                      type: string
                    current:
                      description: |-
                        Current is the CEL expression that determines if the status
                        of the custom resource has reached the desired state.
                      type: string
                    failed:
                      description: |-
                        Failed is the CEL expression that determines if the status
                        of the custom resource has failed to reach the desired state.
                      type: string
                    inProgress:
                      description: |-
                        InProgress is the CEL expression that determines if the status
                        of the custom resource has not yet reached the desired state.
                      type: string
                    kind:
                      description: Kind of the custom resource under evaluation.
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              install:
                description: Install holds the configuration for Helm install actions
                  for this HelmRelease.
                properties:
                  crds:
                    description: |-
                      CRDs upgrade CRDs from the Helm Chart's crds directory according
                      to the CRD upgrade policy provided here. Valid values are `Skip`,
                      `Create` or `CreateReplace`. Default is `Create` and if omitted
                      CRDs are installed but not updated.

                      Skip: do neither install nor replace (update) any CRDs.

                      Create: new CRDs are created, existing CRDs are neither updated nor deleted.

                      CreateReplace: new CRDs are created, existing CRDs are updated (replaced)
                      but not deleted.

                      By default, CRDs are applied (installed) during Helm install action.
                      With this option users can opt in to CRD replace existing CRDs on Helm
                      install actions, which is not (yet) natively supported by Helm.
                      https://helm.sh/docs/chart_best_practices/custom_resource_definitions.
                    enum:
                    - Skip
                    - Create
                    - CreateReplace
                    type: string
                  createNamespace:
                    description: |-
                      CreateNamespace tells the Helm install action to create the
                      HelmReleaseSpec.TargetNamespace if it does not exist yet.
                      On uninstall, the namespace will not be garbage collected.
                    type: boolean
                  disableHooks:
                    description: DisableHooks prevents hooks from running during the
                      Helm install action.
                    type: boolean
                  disableOpenAPIValidation:
                    description: |-
                      DisableOpenAPIValidation prevents the Helm install action from validating
                      rendered templates against the Kubernetes OpenAPI Schema.
                    type: boolean
                  disableSchemaValidation:
                    description: |-
                      DisableSchemaValidation prevents the Helm install action from validating
                      the values against the JSON Schema.
                    type: boolean
                  disableTakeOwnership:
                    description: |-
                      DisableTakeOwnership disables taking ownership of existing resources
                      during the Helm install action. Defaults to false.
                    type: boolean
                  disableWait:
                    description: |-
                      DisableWait disables the waiting for resources to be ready after a Helm
                      install has been performed.
                    type: boolean
                  disableWaitForJobs:
                    description: |-
                      DisableWaitForJobs disables waiting for jobs to complete after a Helm
                      install has been performed.
                    type: boolean
                  remediation:
                    description: |-
                      Remediation holds the remediation configuration for when the Helm install
                      action for the HelmRelease fails. The default is to not perform any action.
                    properties:
                      ignoreTestFailures:
                        description: |-
                          IgnoreTestFailures tells the controller to skip remediation when the Helm
                          tests are run after an install action but fail. Defaults to
                          'Test.IgnoreFailures'.
                        type: boolean
                      remediateLastFailure:
                        description: |-
                          RemediateLastFailure tells the controller to remediate the last failure, when
                          no retries remain. Defaults to 'false'.
                        type: boolean
                      retries:
                        description: |-
                          Retries is the number of retries that should be attempted on failures before
                          bailing. Remediation, using an uninstall, is performed between each attempt.
                          Defaults to '0', a negative integer equals to unlimited retries.
                        type: integer
                    type: object
                  replace:
                    description: |-
                      Replace tells the Helm install action to re-use the 'ReleaseName', but only
                      if that name is a deleted release which remains in the history.
                    type: boolean
                  serverSideApply:
                    description: |-
                      ServerSideApply enables server-side apply for resources during install.
                      Defaults to true (or false when UseHelm3Defaults feature gate is enabled).
                    type: boolean
                  skipCRDs:
                    description: |-
                      SkipCRDs tells the Helm install action to not install any CRDs. By default,
                      CRDs are installed if not already present.

                      Deprecated use CRD policy (`crds`) attribute with value `Skip` instead.
                    type: boolean
                  strategy:
                    description: |-
                      Strategy defines the install strategy to use for this HelmRelease.
                      Defaults to 'RemediateOnFailure', or 'RetryOnFailure' when the
                      DefaultToRetryOnFailure feature gate is enabled.
                    properties:
                      name:
                        description: Name of the install strategy.
                        enum:
                        - RemediateOnFailure
                        - RetryOnFailure
                        type: string
                      retryInterval:
                        description: |-
                          RetryInterval is the interval at which to retry a failed install.
                          Can be used only when Name is set to RetryOnFailure.
                          Defaults to '5m'.
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: .retryInterval cannot be set when .name is 'RemediateOnFailure'
                      rule: '!has(self.retryInterval) || self.name != ''RemediateOnFailure'''
                  timeout:
                    description: |-
                      Timeout is the time to wait for any individual Kubernetes operation (like
                      Jobs for hooks) during the performance of a Helm install action. Defaults to
                      'HelmReleaseSpec.Timeout'.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
              interval:
                description: Interval at which to reconcile the Helm release.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              kubeConfig:
                description: |-
                  KubeConfig for reconciling the HelmRelease on a remote cluster.
                  When used in combination with HelmReleaseSpec.ServiceAccountName,
                  forces the controller to act on behalf of that Service Account at the
                  target cluster.
                  If the --default-service-account flag is set, its value will be used as
                  a controller level fallback for when HelmReleaseSpec.ServiceAccountName
                  is empty.
                properties:
                  configMapRef:
                    description: |-
                      ConfigMapRef holds an optional name of a ConfigMap that contains
                      the following keys:

                      - `provider`: the provider to use. One of `aws`, `azure`, `gcp`, or
                         `generic`. Required.
                      - `cluster`: the fully qualified resource name of the Kubernetes
                         cluster in the cloud provider API. Not used by the `generic`
                         provider. Required when one of `address` or `ca.crt` is not set.
                      - `address`: the address of the Kubernetes API server. Required
                         for `generic`. For the other providers, if not specified, the
                         first address in the cluster resource will be used, and if
                         specified, it must match one of the addresses in the cluster
                         resource.
                         If audiences is not set, will be used as the audience for the
                         `generic` provider.
                      - `ca.crt`: the optional PEM-encoded CA certificate for the
                         Kubernetes API server. If not set, the controller will use the
                         CA certificate from the cluster resource.
                      -  `serviceAccountName`: the optional name of the Kubernetes
                         ServiceAccount in the same namespace that should be used
                         for authentication. If not specified, the controller
                         ServiceAccount will be used.
                      - `audiences`: the optional audiences as a list of
                         line-break-separated strings for the Kubernetes ServiceAccount
                         token. Defaults to the `address` for the `generic` provider, or
                         to specific values for the other providers depending on the
                         provider. This field is now considered legacy on behalf of using
                         the ServiceAccount annotation `credential.auth.fluxcd.io/audiences`.
                         Forward compatibility for this field is denied when using the
                         *.fluxcd.io ServiceAccount annotations to force users to migrate
                         (backward compatibility with gcp.auth.fluxcd.io/workload-identity-provider
                         is maintained).

                      Mutually exclusive with SecretRef.
                    properties:
                      name:
                        description: Name of the referent.
                        type: string
                    required:
                    - name
                    type: object
                  secretRef:
                    description: |-
                      SecretRef holds an optional name of a secret that contains a key with
                      the kubeconfig file as the value. If no key is set, the key will default
                      to 'value'. Mutually exclusive with ConfigMapRef.
                      It is recommended that the kubeconfig is self-contained, and the secret
                      is regularly updated if credentials such as a cloud-access-token expire.
                      Cloud specific `cmd-path` auth helpers will not function without adding
                      binaries and credentials to the Pod that is responsible for reconciling
                      Kubernetes resources. Supported only for the generic provider.
                    properties:
                      key:
                        description: Key in the Secret, when not specified an implementation-specific
                          default key is used.
                        type: string
                      name:
                        description: Name of the Secret.
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: exactly one of spec.kubeConfig.configMapRef or spec.kubeConfig.secretRef
                    must be specified
                  rule: has(self.configMapRef) || has(self.secretRef)
                - message: exactly one of spec.kubeConfig.configMapRef or spec.kubeConfig.secretRef
                    must be specified
                  rule: '!has(self.configMapRef) || !has(self.secretRef)'
              maxHistory:
                description: |-
                  MaxHistory is the number of revisions saved by Helm for this HelmRelease.
                  Use '0' for an unlimited number of revisions; defaults to '5'.
                type: integer
              persistentClient:
                description: |-
                  PersistentClient tells the controller to use a persistent Kubernetes
                  client for this release. When enabled, the client will be reused for the
                  duration of the reconciliation, instead of being created and destroyed
                  for each (step of a) Helm action.

                  This can improve performance, but may cause issues with some Helm charts
                  that for example do create Custom Resource Definitions during installation
                  outside Helm's CRD lifecycle hooks, which are then not observed to be
                  available by e.g. post-install hooks.

                  If not set, it defaults to true.
                type: boolean
              postRenderStrategy:
                description: |-
                  PostRenderStrategy defines the strategy for sending hooks to post-renderers.
                  Valid values are 'nohooks' (hooks not sent to post-renderers, Helm 3 behavior),
                  'combined' (hooks and templates sent together, Helm 4 default), and 'separate'
                  (hooks and templates sent in separate streams, Helm 4.2 opt-in).
                  Defaults to 'combined', or 'nohooks' when the UseHelm3Defaults feature gate is enabled.
                enum:
                - nohooks
                - combined
                - separate
                type: string
              postRenderers:
                description: |-
                  PostRenderers holds an array of Helm PostRenderers, which will be applied in order
                  of their definition.
                items:
                  description: PostRenderer contains a Helm PostRenderer specification.
                  properties:
                    kustomize:
                      description: Kustomization to apply as PostRenderer.
                      properties:
                        images:
                          description: |-
                            Images is a list of (image name, new name, new tag or digest)
                            for changing image names, tags or digests. This can also be achieved with a
                            patch, but this operator is simpler to specify.
                          items:
                            description: Image contains an image name, a new name,
                              a new tag or digest, which will replace the original
                              name and tag.
                            properties:
                              digest:
                                description: |-
                                  Digest is the value used to replace the original image tag.
                                  If digest is present NewTag value is ignored.
                                type: string
                              name:
                                description: Name is a tag-less image name.
                                type: string
                              newName:
                                description: NewName is the value used to replace
                                  the original name.
                                type: string
                              newTag:
                                description: NewTag is the value used to replace the
                                  original tag.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        patches:
                          description: |-
                            Strategic merge and JSON patches, defined as inline YAML objects,
                            capable of targeting objects based on kind, label and annotation selectors.
                          items:
                            description: |-
                              Patch contains an inline StrategicMerge or JSON6902 patch, and the target the patch should
                              be applied to.
                            properties:
                              patch:
                                description: |-
                                  Patch contains an inline StrategicMerge patch or an inline JSON6902 patch with
                                  an array of operation objects.
                                type: string
                              target:
                                description: Target points to the resources that the
                                  patch document should be applied to.
                                properties:
                                  annotationSelector:
                                    description: |-
                                      AnnotationSelector is a string that follows the label selection expression
                                      https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#api
                                      It matches with the resource annotations.
                                    type: string
                                  group:
                                    description: |-
                                      Group is the API group to select resources from.
                                      Together with Version and Kind it is capable of unambiguously identifying and/or selecting resources.
                                      https://github.com/kubernetes/community/blob/master/contributors/design-proposals/api-machinery/api-group.md
                                    type: string
                                  kind:
                                    description: |-
                                      Kind of the API Group to select resources from.
                                      Together with Group and Version it is capable of unambiguously
                                      identifying and/or selecting resources.
                                      https://github.com/kubernetes/community/blob/master/contributors/design-proposals/api-machinery/api-group.md
                                    type: string
                                  labelSelector:
                                    description: |-
                                      LabelSelector is a string that follows the label selection expression
                                      https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#api
                                      It matches with the resource labels.
                                    type: string
                                  name:
                                    description: Name to match resources with.
                                    type: string
                                  namespace:
                                    description: Namespace to select resources from.
                                    type: string
                                  version:
                                    description: |-
                                      Version of the API Group to select resources from.
                                      Together with Group and Kind it is capable of unambiguously identifying and/or selecting resources.
                                      https://github.com/kubernetes/community/blob/master/contributors/design-proposals/api-machinery/api-group.md
                                    type: string
                                type: object
                            required:
                            - patch
                            type: object
                          type: array
                      type: object
                  type: object
                type: array
              releaseName:
                description: |-
                  ReleaseName used for the Helm release. Defaults to a composition of
                  '[TargetNamespace-]Name'.
                maxLength: 53
                minLength: 1
                type: string
              rollback:
                description: Rollback holds the configuration for Helm rollback actions
                  for this HelmRelease.
                properties:
                  cleanupOnFail:
                    description: |-
                      CleanupOnFail allows deletion of new resources created during the Helm
                      rollback action when it fails.
                    type: boolean
                  disableHooks:
                    description: DisableHooks prevents hooks from running during the
                      Helm rollback action.
                    type: boolean
                  disableWait:
                    description: |-
                      DisableWait disables the waiting for resources to be ready after a Helm
                      rollback has been performed.
                    type: boolean
                  disableWaitForJobs:
                    description: |-
                      DisableWaitForJobs disables waiting for jobs to complete after a Helm
                      rollback has been performed.
                    type: boolean
                  force:
                    description: |-
                      Force forces resource updates through a replacement strategy
                      that avoids 3-way merge conflicts on client-side apply.
                      This field is ignored for server-side apply (which always
                      forces conflicts with other field managers).
                    type: boolean
                  recreate:
                    description: |-
                      Recreate performs pod restarts for any managed workloads.

                      Deprecated: This behavior was deprecated in Helm 3:
                        - Deprecation: https://github.com/helm/helm/pull/6463
                        - Removal: https://github.com/helm/helm/pull/31023
                      After helm-controller was upgraded to the Helm 4 SDK,
                      this field is no longer functional and will print a
                      warning if set to true. It will also be removed in a
                      future release.
                    type: boolean
                  serverSideApply:
                    description: |-
                      ServerSideApply enables server-side apply for resources during rollback.
                      Can be "enabled", "disabled", or "auto".
                      When "auto", server-side apply usage will be based on the release's previous usage.
                      Defaults to "auto".
                    enum:
                    - enabled
                    - disabled
                    - auto
                    type: string
                  timeout:
                    description: |-
                      Timeout is the time to wait for any individual Kubernetes operation (like
                      Jobs for hooks) during the performance of a Helm rollback action. Defaults to
                      'HelmReleaseSpec.Timeout'.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
              serviceAccountName:
                description: |-
                  The name of the Kubernetes service account to impersonate
                  when reconciling this HelmRelease.
                maxLength: 253
                minLength: 1
                type: string
              storageNamespace:
                description: |-
                  StorageNamespace used for the Helm storage.
                  Defaults to the namespace of the HelmRelease.
                maxLength: 63
                minLength: 1
                type: string
              suspend:
                description: |-
                  Suspend tells the controller to suspend reconciliation for this HelmRelease,
                  it does not apply to already started reconciliations. Defaults to false.
                type: boolean
              targetNamespace:
                description: |-
                  TargetNamespace to target when performing operations for the HelmRelease.
                  Defaults to the namespace of the HelmRelease.
                maxLength: 63
                minLength: 1
                type: string
              test:
                description: Test holds the configuration for Helm test actions for
                  this HelmRelease.
                properties:
                  enable:
                    description: |-
                      Enable enables Helm test actions for this HelmRelease after an Helm install
                      or upgrade action has been performed.
                    type: boolean
                  filters:
                    description: Filters is a list of tests to run or exclude from
                      running.
                    items:
                      description: Filter holds the configuration for individual Helm
                        test filters.
                      properties:
                        exclude:
                          description: Exclude specifies whether the named test should
                            be excluded.
                          type: boolean
                        name:
                          description: Name is the name of the test.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  ignoreFailures:
                    description: |-
                      IgnoreFailures tells the controller to skip remediation when the Helm tests
                      are run but fail. Can be overwritten for tests run after install or upgrade
                      actions in 'Install.IgnoreTestFailures' and 'Upgrade.IgnoreTestFailures'.
                    type: boolean
                  timeout:
                    description: |-
                      Timeout is the time to wait for any individual Kubernetes operation during
                      the performance of a Helm test action. Defaults to 'HelmReleaseSpec.Timeout'.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
              timeout:
                description: |-
                  Timeout is the time to wait for any individual Kubernetes operation (like Jobs
                  for hooks) during the performance of a Helm action. Defaults to '5m0s'.
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
              uninstall:
                description: Uninstall holds the configuration for Helm uninstall
                  actions for this HelmRelease.
                properties:
                  deletionPropagation:
                    default: background
                    description: |-
                      DeletionPropagation specifies the deletion propagation policy when
                      a Helm uninstall is performed.
                    enum:
                    - background
                    - foreground
                    - orphan
                    type: string
                  disableHooks:
                    description: DisableHooks prevents hooks from running during the
                      Helm rollback action.
                    type: boolean
                  disableWait:
                    description: |-
                      DisableWait disables waiting for all the resources to be deleted after
                      a Helm uninstall is performed.
                    type: boolean
                  keepHistory:
                    description: |-
                      KeepHistory tells Helm to remove all associated resources and mark the
                      release as deleted, but retain the release history.
                    type: boolean
                  timeout:
                    description: |-
                      Timeout is the time to wait for any individual Kubernetes operation (like
                      Jobs for hooks) during the performance of a Helm uninstall action. Defaults
                      to 'HelmReleaseSpec.Timeout'.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
              upgrade:
                description: Upgrade holds the configuration for Helm upgrade actions
                  for this HelmRelease.
                properties:
                  chartNameChangeStrategy:
                    description: |-
                      ChartNameChangeStrategy defines the strategy to use when a Helm chart name changes.
                      Valid values are 'Reinstall' or 'InPlaceUpdate'. Defaults to 'Reinstall' if omitted.

                      Reinstall: Reinstall the Helm release, uninstalling the existing Helm release.

                      InPlaceUpdate: Update the Helm release in place.
                    enum:
                    - InPlaceUpdate
                    - Reinstall
                    type: string
                  cleanupOnFail:
                    description: |-
                      CleanupOnFail allows deletion of new resources created during the Helm
                      upgrade action when it fails.
                    type: boolean
                  crds:
                    description: |-
                      CRDs upgrade CRDs from the Helm Chart's crds directory according
                      to the CRD upgrade policy provided here. Valid values are `Skip`,
                      `Create` or `CreateReplace`. Default is `Skip` and if omitted
                      CRDs are neither installed nor upgraded.

                      Skip: do neither install nor replace (update) any CRDs.

                      Create: new CRDs are created, existing CRDs are neither updated nor deleted.

                      CreateReplace: new CRDs are created, existing CRDs are updated (replaced)
                      but not deleted.

                      By default, CRDs are not applied during Helm upgrade action. With this
                      option users can opt-in to CRD upgrade, which is not (yet) natively supported by Helm.
                      https://helm.sh/docs/chart_best_practices/custom_resource_definitions.
                    enum:
                    - Skip
                    - Create
                    - CreateReplace
                    type: string
                  disableHooks:
                    description: DisableHooks prevents hooks from running during the
                      Helm upgrade action.
                    type: boolean
                  disableOpenAPIValidation:
                    description: |-
                      DisableOpenAPIValidation prevents the Helm upgrade action from validating
                      rendered templates against the Kubernetes OpenAPI Schema.
                    type: boolean
                  disableSchemaValidation:
                    description: |-
                      DisableSchemaValidation prevents the Helm upgrade action from validating
                      the values against the JSON Schema.
                    type: boolean
                  disableTakeOwnership:
                    description: |-
                      DisableTakeOwnership disables taking ownership of existing resources
                      during the Helm upgrade action. Defaults to false.
                    type: boolean
                  disableWait:
                    description: |-
                      DisableWait disables the waiting for resources to be ready after a Helm
                      upgrade has been performed.
                    type: boolean
                  disableWaitForJobs:
                    description: |-
                      DisableWaitForJobs disables waiting for jobs to complete after a Helm
                      upgrade has been performed.
                    type: boolean
                  force:
                    description: |-
                      Force forces resource updates through a replacement strategy
                      that avoids 3-way merge conflicts on client-side apply.
                      This field is ignored for server-side apply (which always
                      forces conflicts with other field managers).
                    type: boolean
                  preserveValues:
                    description: |-
                      PreserveValues will make Helm reuse the last release's values and merge in
                      overrides from 'Values'. Setting this flag makes the HelmRelease
                      non-declarative.
                    type: boolean
                  remediation:
                    description: |-
                      Remediation holds the remediation configuration for when the Helm upgrade
                      action for the HelmRelease fails. The default is to not perform any action.
                    properties:
                      ignoreTestFailures:
                        description: |-
                          IgnoreTestFailures tells the controller to skip remediation when the Helm
                          tests are run after an upgrade action but fail.
                          Defaults to 'Test.IgnoreFailures'.
                        type: boolean
                      remediateLastFailure:
                        description: |-
                          RemediateLastFailure tells the controller to remediate the last failure, when
                          no retries remain. Defaults to 'false' unless 'Retries' is greater than 0.
                        type: boolean
                      retries:
                        description: |-
                          Retries is the number of retries that should be attempted on failures before
                          bailing. Remediation, using 'Strategy', is performed between each attempt.
                          Defaults to '0', a negative integer equals to unlimited retries.
                        type: integer
                      strategy:
                        description: Strategy to use for failure remediation. Defaults
                          to 'rollback'.
                        enum:
                        - rollback
                        - uninstall
                        type: string
                    type: object
                  serverSideApply:
                    description: |-
                      ServerSideApply enables server-side apply for resources during upgrade.
                      Can be "enabled", "disabled", or "auto".
                      When "auto", server-side apply usage will be based on the release's previous usage.
                      Defaults to "auto".
                    enum:
                    - enabled
                    - disabled
                    - auto
                    type: string
                  strategy:
                    description: |-
                      Strategy defines the upgrade strategy to use for this HelmRelease.
                      Defaults to 'RemediateOnFailure', or 'RetryOnFailure' when the
                      DefaultToRetryOnFailure feature gate is enabled.
                    properties:
                      name:
                        description: Name of the upgrade strategy.
                        enum:
                        - RemediateOnFailure
                        - RetryOnFailure
                        type: string
                      retryInterval:
                        description: |-
                          RetryInterval is the interval at which to retry a failed upgrade.
                          Can be used only when Name is set to RetryOnFailure.
                          Defaults to '5m'.
                        pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: .retryInterval can only be set when .name is 'RetryOnFailure'
                      rule: '!has(self.retryInterval) || self.name == ''RetryOnFailure'''
                  timeout:
                    description: |-
                      Timeout is the time to wait for any individual Kubernetes operation (like
                      Jobs for hooks) during the performance of a Helm upgrade action. Defaults to
                      'HelmReleaseSpec.Timeout'.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                type: object
              values:
                description: Values holds the values for this Helm release.
                x-kubernetes-preserve-unknown-fields: true
              valuesFrom:
                description: |-
                  ValuesFrom holds references to resources containing Helm values for this HelmRelease,
                  and information about how they should be merged.
                items:
                  description: |-
                    ValuesReference contains a reference to a resource containing Helm values,
                    and optionally the key they can be found at.
                  properties:
                    kind:
                      description: Kind of the values referent, valid values are ('Secret',
                        'ConfigMap').
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    literal:
                      description: |-
                        Literal marks this ValuesReference as a literal value. When set in
                        combination with TargetPath, the referenced value is merged at the target
                        path without interpreting Helm's `--set` syntax (commas, brackets, dots,
                        equal signs, etc.), mirroring the behavior of `helm --set-literal`. This
                        is the only safe way to inject arbitrary file content (config files, JSON
                        blobs, multi-line strings containing special characters) through
                        `valuesFrom`. Has no effect when TargetPath is empty: in that mode the
                        referenced value is always YAML-merged at the root.
                      type: boolean
                    name:
                      description: |-
                        Name of the values referent. Should reside in the same namespace as the
                        referring resource.
                      maxLength: 253
                      minLength: 1
                      type: string
                    optional:
                      description: |-
                        Optional marks this ValuesReference as optional. When set, a not found error
                        for the values reference is ignored, but any ValuesKey, TargetPath or
                        transient error will still result in a reconciliation failure.
                      type: boolean
                    targetPath:
                      description: |-
                        TargetPath is the YAML dot notation path the value should be merged at. When
                        set, the ValuesKey is expected to be a single flat value. Defaults to 'None',
                        which results in the values getting merged at the root.
                      maxLength: 250
                      pattern: ^([a-zA-Z0-9_\-.\\\/]|\[[0-9]{1,5}\])+$
                      type: string
                    valuesKey:
                      description: |-
                        ValuesKey is the data key where the values.yaml or a specific value can be
                        found at. Defaults to 'values.yaml'.
                      maxLength: 253
                      pattern: ^[\-._a-zA-Z0-9]+$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              waitStrategy:
                description: |-
                  WaitStrategy defines Helm's wait strategy for waiting for applied
                  resources to become ready.
                properties:
                  name:
                    description: |-
                      Name is Helm's wait strategy for waiting for applied resources to
                      become ready. One of 'poller' or 'legacy'. The 'poller' strategy uses
                      kstatus to poll resource statuses, while the 'legacy' strategy uses
                      Helm v3's waiting logic.
                      Defaults to 'poller', or to 'legacy' when UseHelm3Defaults feature
                      gate is enabled.
                    enum:
                    - poller
                    - legacy
                    type: string
                required:
                - name
                type: object
            required:
            - interval
            type: object
            x-kubernetes-validations:
            - message: either chart or chartRef must be set
              rule: (has(self.chart) && !has(self.chartRef)) || (!has(self.chart)
                && has(self.chartRef))
          status:
            default:
              observedGeneration: -1
            description: HelmReleaseStatus defines the observed state of a HelmRelease.
            properties:
              conditions:
                description: Conditions holds the conditions for the HelmRelease.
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
              failures:
                description: |-
                  Failures is the reconciliation failure count against the latest desired
                  state. It is reset after a successful reconciliation.
                format: int64
                type: integer
              helmChart:
                description: |-
                  HelmChart is the namespaced name of the HelmChart resource created by
                  the controller for the HelmRelease.
                type: string
              history:
                description: |-
                  History holds the history of Helm releases performed for this HelmRelease
                  up to the last successfully completed release.
                items:
                  description: |-
                    Snapshot captures a point-in-time copy of the status information for a Helm release,
                    as managed by the controller.
                  properties:
                    action:
                      description: Action is the action that resulted in this snapshot
                        being created.
                      type: string
                    apiVersion:
                      description: |-
                        APIVersion is the API version of the Snapshot.
                        When the calculation method of the Digest field is changed, this
                        field will be used to distinguish between the old and new methods.
                      type: string
                    appVersion:
                      description: AppVersion is the chart app version of the release
                        object in storage.
                      type: string
                    chartName:
                      description: ChartName is the chart name of the release object
                        in storage.
                      type: string
                    chartVersion:
                      description: |-
                        ChartVersion is the chart version of the release object in
                        storage.
                      type: string
                    configDigest:
                      description: |-
                        ConfigDigest is the checksum of the config (better known as
                        "values") of the release object in storage.
                        It has the format of `<algo>:<checksum>`.
                      type: string
                    deleted:
                      description: Deleted is when the release was deleted.
                      format: date-time
                      type: string
                    digest:
                      description: |-
                        Digest is the checksum of the release object in storage.
                        It has the format of `<algo>:<checksum>`.
                      type: string
                    firstDeployed:
                      description: FirstDeployed is when the release was first deployed.
                      format: date-time
                      type: string
                    lastDeployed:
                      description: LastDeployed is when the release was last deployed.
                      format: date-time
                      type: string
                    name:
                      description: Name is the name of the release.
                      type: string
                    namespace:
                      description: Namespace is the namespace the release is deployed
                        to.
                      type: string
                    ociDigest:
                      description: OCIDigest is the digest of the OCI artifact associated
                        with the release.
                      type: string
                    status:
                      description: Status is the current state of the release.
                      type: string
                    testHooks:
                      additionalProperties:
                        description: |-
                          TestHookStatus holds the status information for a test hook as observed
                          to be run by the controller.
                        properties:
                          lastCompleted:
                            description: LastCompleted is the time the test hook last
                              completed.
                            format: date-time
                            type: string
                          lastStarted:
                            description: LastStarted is the time the test hook was
                              last started.
                            format: date-time
                            type: string
                          phase:
                            description: Phase the test hook was observed to be in.
                            type: string
                        type: object
                      description: |-
                        TestHooks is the list of test hooks for the release as observed to be
                        run by the controller.
                      type: object
                    version:
                      description: Version is the version of the release object in
                        storage.
                      type: integer
                  required:
                  - chartName
                  - chartVersion
                  - configDigest
                  - digest
                  - firstDeployed
                  - lastDeployed
                  - name
                  - namespace
                  - status
                  - version
                  type: object
                type: array
              installFailures:
                description: |-
                  InstallFailures is the install failure count against the latest desired
                  state. It is reset after a successful reconciliation.
                format: int64
                type: integer
              inventory:
                description: |-
                  Inventory contains the list of Kubernetes resource object references
                  that have been applied for this release.
                properties:
                  entries:
                    description: Entries of Kubernetes resource object references.
                    items:
                      description: ResourceRef contains the information necessary
                        to locate a resource within a cluster.
                      properties:
                        id:
                          description: |-
                            ID is the string representation of the Kubernetes resource object's metadata,
                            in the format '<namespace>_<name>_<group>_<kind>'.
                          type: string
                        v:
                          description: Version is the API version of the Kubernetes
                            resource object's kind.
                          type: string
                      required:
                      - id
                      - v
                      type: object
                    type: array
                required:
                - entries
                type: object
              lastAttemptedConfigDigest:
                description: |-
                  LastAttemptedConfigDigest is the digest for the config (better known as
                  "values") of the last reconciliation attempt.
                type: string
              lastAttemptedGeneration:
                description: |-
                  LastAttemptedGeneration is the last generation the controller attempted
                  to reconcile.
                format: int64
                type: integer
              lastAttemptedReleaseAction:
                description: |-
                  LastAttemptedReleaseAction is the last release action performed for this
                  HelmRelease. It is used to determine the active retry or remediation
                  strategy.
                enum:
                - install
                - upgrade
                type: string
              lastAttemptedReleaseActionDuration:
                description: |-
                  LastAttemptedReleaseActionDuration is the duration of the last
                  release action performed for this HelmRelease.
                type: string
              lastAttemptedRevision:
                description: |-
                  LastAttemptedRevision is the Source revision of the last reconciliation
                  attempt. For OCIRepository  sources, the 12 first characters of the digest are
                  appended to the chart version e.g. "1.2.3+1234567890ab".
                type: string
              lastAttemptedRevisionDigest:
                description: |-
                  LastAttemptedRevisionDigest is the digest of the last reconciliation attempt.
                  This is only set for OCIRepository sources.
                type: string
              lastAttemptedValuesChecksum:
                description: |-
                  LastAttemptedValuesChecksum is the SHA1 checksum for the values of the last
                  reconciliation attempt.

                  Deprecated: Use LastAttemptedConfigDigest instead.
                type: string
              lastHandledForceAt:
                description: |-
                  LastHandledForceAt holds the value of the most recent
                  force request value, so a change of the annotation value
                  can be detected.
                type: string
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile request value, so a change of the annotation value
                  can be detected.
                type: string
              lastHandledResetAt:
                description: |-
                  LastHandledResetAt holds the value of the most recent reset request
                  value, so a change of the annotation value can be detected.
                type: string
              lastReleaseRevision:
                description: |-
                  LastReleaseRevision is the revision of the last successful Helm release.

                  Deprecated: Use History instead.
                type: integer
              observedCommonMetadataDigest:
                description: |-
                  ObservedCommonMetadataDigest is the digest for the common metadata of
                  the last successful reconciliation attempt.
                type: string
              observedGeneration:
                description: ObservedGeneration is the last observed generation.
                format: int64
                type: integer
              observedPostRenderersDigest:
                description: |-
                  ObservedPostRenderersDigest is the digest for the post-renderers of
                  the last successful reconciliation attempt.
                type: string
              storageNamespace:
                description: |-
                  StorageNamespace is the namespace of the Helm release storage for the
                  current release.
                maxLength: 63
                minLength: 1
                type: string
              upgradeFailures:
                description: |-
                  UpgradeFailures is the upgrade failure count against the latest desired
                  state. It is reset after a successful reconciliation.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
