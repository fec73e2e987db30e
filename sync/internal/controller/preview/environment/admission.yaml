# One policy serves all environments. It holds for every writer, so also for a pod of the
# pull request, and for an operator that acts on one of its objects.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
spec:
  failurePolicy: Fail
  # The defaults are spelt out, so that the stored policy equals this one.
  matchConstraints:
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - {key: lockstep.gitops/preview, operator: Exists}
        - {key: lockstep.gitops/pull-request, operator: Exists}
    resourceRules:
      - {apiGroups: [""], resources: [services, pods], operations: [CREATE, UPDATE], apiVersions: [v1], scope: Namespaced}
      - {apiGroups: [apps, batch], resources: [deployments, statefulsets, daemonsets, jobs, cronjobs], operations: [CREATE, UPDATE], apiVersions: [v1], scope: Namespaced}
      - {apiGroups: [networking.k8s.io], resources: [ingresses], operations: [CREATE, UPDATE], apiVersions: [v1], scope: Namespaced}
      - {apiGroups: [networking.k8s.io], resources: [networkpolicies], operations: [CREATE, UPDATE, DELETE], apiVersions: [v1], scope: Namespaced}
      - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes, tlsroutes], operations: [CREATE, UPDATE], apiVersions: ["*"], scope: Namespaced}
      - apiGroups: [lockstep.gitops, kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io, source.toolkit.fluxcd.io, source.extensions.fluxcd.io, notification.toolkit.fluxcd.io]
        resources: ["*"]
        operations: [CREATE, UPDATE]
        apiVersions: ["*"]
        scope: Namespaced
  matchConditions:
    # An update that claims nothing anew passes, such as the removal of a finalizer.
    - name: changed
      expression: >-
        request.operation != 'UPDATE' || object.?spec != oldObject.?spec ||
        object.metadata.?annotations != oldObject.metadata.?annotations ||
        object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
  variables:
    - name: resource
      expression: request.resource.resource
    # Who may make or delete namespaces, unless it acts for an owner that the pull request wrote.
    - name: byAdministrator
      expression: >-
        (request.operation == 'DELETE' || !has(object.metadata.ownerReferences)) &&
        ['create', 'delete'].exists(verb, authorizer.group('').resource('namespaces').check(verb).allowed())
    - name: annotations
      expression: "request.operation == 'DELETE' ? {} : object.metadata.?annotations.orValue({})"
    # Words such as "host=pr-1.example.com service=NodePort", from the fields of the Preview.
    - name: allowances
      expression: >-
        has(namespaceObject.metadata.annotations) && 'lockstep.gitops/allowances' in namespaceObject.metadata.annotations
        ? namespaceObject.metadata.annotations['lockstep.gitops/allowances'] : ''
    - name: allowed
      expression: variables.allowances.split(' ')
    - name: ownHosts
      expression: variables.allowed.filter(word, word.startsWith('host=')).map(word, word.substring(5))
    - name: isRelease
      expression: request.resource.group == 'helm.toolkit.fluxcd.io' && variables.resource == 'helmreleases'
    - name: isChartSource
      expression: request.resource.group == 'source.toolkit.fluxcd.io' && variables.resource in ['helmrepositories', 'ocirepositories']
    # These four are read only of a HelmRelease.
    - name: chartSource
      expression: "has(object.spec.chartRef) ? object.spec.chartRef : object.spec.chart.spec.sourceRef"
    - name: chartNamespace
      expression: "'namespace' in variables.chartSource ? string(variables.chartSource['namespace']) : request.namespace"
    - name: chartSourceID
      expression: string(variables.chartSource.kind) + '/' + variables.chartNamespace + '/' + string(variables.chartSource.name)
    - name: hasOwnCommit
      expression: >-
        variables.chartSource.kind == 'GitRepository' &&
        variables.chartNamespace == namespaceObject.metadata.labels['lockstep.gitops/preview-namespace'] &&
        string(variables.chartSource.name).matches('^' + request.namespace + '-[0-9a-f]{12}$')
    - name: podSpecs
      expression: >-
        !(request.resource.group in ['apps', 'batch']) ? []
        : [variables.resource == 'cronjobs' ? object.spec.jobTemplate.spec.template.spec : object.spec.template.spec]
    # An empty host stands for all that no other object claims.
    - name: hosts
      expression: >-
        variables.resource == 'ingresses'
        ? object.spec.?rules.orValue([]).map(rule, rule.?host.orValue('')) + (has(object.spec.defaultBackend) ? [''] : [])
        : !variables.resource.endsWith('routes') ? []
        : size(object.spec.?hostnames.orValue([])) > 0 ? object.spec.hostnames : ['']
    - name: foreignHosts
      expression: >-
        ([variables.hosts] + (variables.resource != 'ingresses' ? [] : object.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue(['']))))
        .map(hosts, hosts.filter(host, !variables.ownHosts.exists(own, host == own || own.startsWith('*') && host.endsWith(own.substring(1)))))
        .filter(hosts, size(hosts) > 0)
    # Annotations that name a host or an address, hold a proxy's own configuration, or put a
    # pod on a network where no NetworkPolicy holds.
    - name: refusedAnnotations
      expression: >-
        variables.annotations.filter(key,
          key.matches(variables.resource == 'pods' || size(variables.podSpecs) > 0
            ? r'cni\.cncf\.io/networks$|multus-cni\.io/|projectcalico\.org/(ipAddrs|floatingIPs|allowedSourcePrefixes)'
            : r'(?i)snippet|server-alias|host-?(name|alias)|alt-names|common-name|from-to-www|auth-url|mirror-target|' +
              r'static-ip|load-?balancer-?ip|lb-?ipam|eip-allocations|ingress\.kubernetes\.io/(actions|conditions)\.|getambassador\.io/config') &&
          !('annotation=' + key in variables.allowed) && !(variables.annotations[key] in variables.ownHosts))
  validations:
    # Lockstep's dry run learns from this refusal that the allowances are in force.
    - expression: >-
        !('lockstep.gitops/probe' in variables.annotations) || variables.annotations['lockstep.gitops/probe'] != variables.allowances
      message: the annotation lockstep.gitops/probe is reserved
    - expression: >-
        request.resource.group != 'lockstep.gitops' && !request.resource.group.endsWith('.fluxcd.io') ||
        variables.isRelease || variables.isChartSource || variables.byAdministrator
      message: >-
        an environment cannot hold Flux's or Lockstep's kinds, which could act outside of it,
        other than HelmReleases, HelmRepositories and OCIRepositories
    # Flux's controllers would fetch whatever a chart's dependencies or its schema name.
    - expression: "!variables.isRelease && !variables.isChartSource || 'charts' in variables.allowed"
      message: >-
        an environment can hold HelmReleases and their sources only while Lockstep serves them in all namespaces,
        without Flux's helm-controller and source-controller
    - expression: >-
        !variables.isRelease || object.spec.?serviceAccountName.orValue('') == 'lockstep-preview' && !has(object.spec.kubeConfig)
      message: an environment's HelmRelease must have the serviceAccountName lockstep-preview, and no kubeConfig
    - expression: >-
        !variables.isRelease ||
        object.spec.?targetNamespace.orValue(request.namespace) == request.namespace &&
        object.spec.?storageNamespace.orValue(request.namespace) == request.namespace &&
        object.spec.?dependsOn.orValue([]).all(d, !('namespace' in d) || d['namespace'] == request.namespace)
      message: an environment's HelmRelease cannot name another namespace in targetNamespace, storageNamespace or dependsOn
    - expression: >-
        !variables.isRelease || variables.hasOwnCommit || 'source=' + variables.chartSourceID in variables.allowed ||
        variables.chartNamespace == request.namespace && variables.chartSource.kind in ['HelmRepository', 'OCIRepository']
      messageExpression: >-
        'an environment cannot take a chart from ' + variables.chartSourceID + "; it can from its own commit and sources, " +
        "from a repository without credentials that the Preview's branch applies, and from one whose URL spec.environment.chartRepositories lists"
    # Lockstep makes the HelmChart in the source's namespace, and reads the keys there.
    - expression: >-
        !variables.isRelease || !has(object.spec.chart) || variables.chartNamespace == request.namespace ||
        !has(object.spec.chart.metadata) && !has(object.spec.chart.spec.verify)
      message: an environment's HelmRelease cannot have chart.metadata or chart.spec.verify with a source in another namespace
    # In a registry, the name is part of the address.
    - expression: >-
        !variables.isRelease || !has(object.spec.chart) || variables.hasOwnCommit || !string(object.spec.chart.spec.chart).contains('..')
      message: an environment's HelmRelease cannot have ".." in the name of its chart
    - expression: >-
        !variables.isChartSource || variables.allowed.exists(word, 'url=' + string(object.spec.url) in [word, word + '/'])
      message: >-
        an environment cannot fetch from this URL, unless the Preview's branch applies a source that has it,
        or the Preview's spec.environment.chartRepositories lists it
    - expression: >-
        !variables.isChartSource || object.spec.?provider.orValue('generic') == 'generic' && !has(object.spec.proxySecretRef)
      message: an environment's source cannot use a cloud provider's identity or a proxy
    # Policies add up, so any other would widen the environment's.
    - expression: >-
        variables.resource != 'networkpolicies' ||
        request.operation == 'DELETE' && oldObject.metadata.name != 'lockstep-preview' || variables.byAdministrator
      message: >-
        an environment cannot change its NetworkPolicy or add one;
        the Preview's spec.environment.network.ingress and egress open more
    - expression: >-
        variables.resource != 'services' || !(object.spec.type in ['NodePort', 'ExternalName']) ||
        'service=' + object.spec.type in variables.allowed
      messageExpression: >-
        'an environment cannot have a Service of type ' + string(object.spec.type) +
        ", unless the Preview's spec.environment.network.services lists it"
    - expression: >-
        variables.resource != 'services' || !has(object.spec.externalIPs) && !has(object.spec.loadBalancerIP) ||
        'service=ExternalIP' in variables.allowed
      message: >-
        an environment cannot set externalIPs or loadBalancerIP,
        unless the Preview's spec.environment.network.services lists ExternalIP
    # Pod Security refuses such pods, but the author would not see why they are missing.
    - expression: >-
        variables.podSpecs.all(pod, !has(pod.hostNetwork) && pod.containers.all(c, c.?ports.orValue([]).all(port, !has(port.hostPort))))
      message: an environment's pods cannot use hostNetwork or a hostPort
    - expression: size(variables.foreignHosts) == 0
      messageExpression: >-
        'an environment cannot claim ' +
        (variables.foreignHosts[0][0] == '' ? 'all hosts, as a default backend or an entry without a host does' : 'the host ' + string(variables.foreignHosts[0][0])) +
        (size(variables.ownHosts) == 0 ? '; it has none' : '; it has ' + variables.ownHosts.join(', ')) +
        ", by the Preview's spec.environment.url and network.hosts"
    - expression: size(variables.refusedAnnotations) == 0
      messageExpression: >-
        'an environment cannot use the annotation ' + string(variables.refusedAnnotations[0]) +
        ", unless the Preview's spec.environment.network.annotations lists it"
