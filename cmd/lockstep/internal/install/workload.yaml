apiVersion: v1
kind: Namespace
metadata:
  name: {{quote .Namespace}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lockstep
  namespace: {{quote .Namespace}}
  labels:
    app.kubernetes.io/name: lockstep
---
# A repository may hold any kind, RBAC included, so no narrower role would do.
# Tenants are confined by impersonation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{quote (print "lockstep-" .Namespace)}}
  labels:
    app.kubernetes.io/name: lockstep
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: lockstep
    namespace: {{quote .Namespace}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockstep-view
  labels:
    app.kubernetes.io/name: lockstep
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups:
      - lockstep.gitops
      - source.toolkit.fluxcd.io
      - source.extensions.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - helm.toolkit.fluxcd.io
      - notification.toolkit.fluxcd.io
      - clusterresources.instaclustr.com
      - hazelcast.com
      - app.lightbend.com
    resources: ["*"]
    verbs: [get, list, watch]
---
# A Mirror's spec may hold a password, so it is for those who may read Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lockstep-view-mirrors
  labels:
    app.kubernetes.io/name: lockstep
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kafkamanagement.instaclustr.com]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: v1
kind: Service
metadata:
  name: lockstep
  namespace: {{quote .Namespace}}
  labels:
    app.kubernetes.io/name: lockstep
spec:
  selector:
    app.kubernetes.io/name: lockstep
  ports:
    - {name: events, port: 80, targetPort: http}
    - {name: artifacts, port: 9091, targetPort: http-artifacts}
    - {name: webhooks, port: 9292, targetPort: http-webhook}
---
# Some clusters admit a critical pod outside kube-system only if a quota covers it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: lockstep
  namespace: {{quote .Namespace}}
  labels:
    app.kubernetes.io/name: lockstep
spec:
  hard:
    pods: 1k
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
---
# Events and artifacts have no authentication, so only neighbours may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: lockstep
  namespace: {{quote .Namespace}}
  labels:
    app.kubernetes.io/name: lockstep
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: lockstep
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
    - ports: [{port: 8080}, {port: 9292}, {port: 9440}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep
  namespace: {{quote .Namespace}}
  labels:
    app.kubernetes.io/name: lockstep
    # The flux CLI finds its controllers by this.
    app.kubernetes.io/part-of: flux
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: lockstep
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lockstep
    spec:
      serviceAccountName: lockstep
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: lockstep
          image: {{quote .Image}}
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --enable-leader-election
            - --storage-path=/data
            {{- range .RunFlags}}
            - {{quote .}}
            {{- end}}
          ports:
            - name: http-prom
              containerPort: 8080
            # The Services of notification-controller refer to these two by name.
            - name: http
              containerPort: 9090
            - name: http-webhook
              containerPort: 9292
            - name: http-artifacts
              containerPort: 9091
            - name: healthz
              containerPort: 9440
          livenessProbe:
            httpGet:
              path: /healthz
              port: healthz
          readinessProbe:
            httpGet:
              path: /readyz
              port: healthz
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 3Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: data
          emptyDir: {}
        - name: tmp
          emptyDir: {}
