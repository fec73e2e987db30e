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
      - kustomize.toolkit.fluxcd.io
      - notification.toolkit.fluxcd.io
      - kafkamanagement.instaclustr.com
      - clusterresources.instaclustr.com
      - hazelcast.com
      - app.lightbend.com
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lockstep
  namespace: {{quote .Namespace}}
  labels:
    app.kubernetes.io/name: lockstep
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
              memory: 1Gi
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
