package kustomize_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// service is ten objects that refer to each other. Each name starts with NAME.
const service = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: 1
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      serviceAccountName: NAME
      containers:
        - name: app
          image: example.com/app:1
          ports:
            - containerPort: 8080
          envFrom:
            - configMapRef:
                name: NAME-env
            - configMapRef:
                name: generated
            - secretRef:
                name: NAME
          resources:
            requests:
              cpu: 10m
      volumes:
        - name: files
          configMap:
            name: NAME-files
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {selector: {app: NAME}, ports: [{port: 80, targetPort: 8080}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME-env}, data: {LEVEL: info, PORT: "8080"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME-files}, data: {app.ini: "[app]\nmode = fast\n"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME}, stringData: {token: none}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: NAME}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}
subjects: [{kind: ServiceAccount, name: NAME}]
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: NAME}, spec: {minAvailable: 1, selector: {matchLabels: {app: NAME}}}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: NAME}, spec: {defaultBackend: {service: {name: NAME, port: {number: 80}}}}}
`

const (
	imagesOnly = "images: [{name: example.com/app, newTag: '2'}]\n"
	// everyEdit is what an overlay called NAME does to its base.
	everyEdit = imagesOnly + `namespace: NAME
namePrefix: NAME-
labels: [{pairs: {overlay: NAME}, includeSelectors: true}]
configMapGenerator: [{name: generated, literals: [overlay=NAME]}]
patches:
  - target: {kind: Deployment}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec: {template: {spec: {containers: [{name: app, env: [{name: OVERLAY, value: NAME}]}]}}}
`
)

// overlays has a base of some services, and overlays of it called o0, o1 and so on.
func overlays(services, count int, edits string) tree {
	files := tree{"base/kustomization.yaml": "resources:\n"}
	for i := range services {
		name := fmt.Sprint("s", i)
		files["base/"+name+".yaml"] = strings.ReplaceAll(service, "NAME", name)
		files["base/kustomization.yaml"] += "- " + name + ".yaml\n"
	}
	for i := range count {
		name := fmt.Sprint("o", i)
		files[name+"/kustomization.yaml"] = "resources: [../base]\n" + strings.ReplaceAll(edits, "NAME", name)
	}
	return files
}

// BenchmarkBaseChanges renders every overlay again after one line of their base has changed.
func BenchmarkBaseChanges(b *testing.B) {
	for _, shape := range []struct {
		name               string
		services, overlays int
		edits              string
	}{
		{"100 overlays of 10 objects", 1, 100, everyEdit},
		{"1000 objects with images", 100, 1, imagesOnly},
		{"500 objects with every edit", 50, 1, everyEdit},
		{"1000 objects with every edit", 100, 1, everyEdit},
		{"5000 objects with every edit", 500, 1, everyEdit},
	} {
		b.Run(shape.name, func(b *testing.B) {
			files := overlays(shape.services, shape.overlays, shape.edits).fs()
			caches := make([]kustomize.Cache, shape.overlays)
			first := string(files["base/s0.yaml"].Data)
			b.ReportAllocs()
			for round := 0; b.Loop(); round++ {
				files["base/s0.yaml"].Data = []byte(strings.Replace(first, "replicas: 1", fmt.Sprint("replicas: ", round), 1))
				for i := range caches {
					_, err := caches[i].Build(b.Context(), files, fmt.Sprint("o", i), kustomize.Options{})
					require.NoError(b, err)
				}
			}
		})
	}
}
