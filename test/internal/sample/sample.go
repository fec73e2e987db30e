// Package sample writes the manifests that tests commit.
package sample

import (
	"fmt"
	"strings"
)

// ConfigMap is a ConfigMap with one value. Each mark, such as "prune: disabled",
// becomes one of Flux's control annotations.
func ConfigMap(name, value string, marks ...string) string {
	var annotations []string
	for _, mark := range marks {
		annotations = append(annotations, "kustomize.toolkit.fluxcd.io/"+mark)
	}
	return fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata:
  name: %s
  annotations: {%s}
data:
  value: %q
`, name, strings.Join(annotations, ", "), value)
}

// Namespace is a Namespace.
func Namespace(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n", name)
}

// InNamespace gives a manifest a namespace.
func InNamespace(namespace, manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  namespace: "+namespace+"\n", 1)
}

// Disposable marks a manifest's object as one that is deleted without approval.
func Disposable(manifest string) string {
	return strings.Replace(manifest, "metadata:\n", "metadata:\n  annotations: {lockstep.gitops/disposable: \"true\"}\n", 1)
}

// Secret is a Secret with one value.
func Secret(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: %s\nstringData:\n  value: %s\n", name, value)
}

// ServiceAccount is a ServiceAccount.
func ServiceAccount(name string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: %s\n", name)
}

// Service is a headless Service.
func Service(name string, port int) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Service
metadata:
  name: %s
spec:
  clusterIP: None
  ports:
    - port: %d
`, name, port)
}

// Deployment is a Deployment of one pod.
func Deployment(name, image string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
spec:
  replicas: 1
  selector:
    matchLabels: {app: %[1]s}
  template:
    metadata:
      labels: {app: %[1]s}
    spec:
      containers:
        - name: main
          image: %[2]s
`, name, image)
}

// Job is a Job with further lines of spec.
func Job(name, image string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata:
  name: %s
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: %s
  %s
`, name, image, strings.Join(spec, "\n  "))
}

// WidgetCRD defines a Widget with any content. The first version is stored.
func WidgetCRD(group, scope string, versions ...string) string {
	manifest := fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.%[1]s
spec:
  group: %[1]s
  scope: %[2]s
  names: {kind: Widget, plural: widgets}
  versions:
`, group, scope)
	var served strings.Builder
	for i, version := range versions {
		fmt.Fprintf(&served, `    - name: %s
      served: true
      storage: %t
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, version, i == 0)
	}
	return manifest + served.String()
}

// Widget is an object of the kind that WidgetCRD defines.
func Widget(apiVersion string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: Widget\nmetadata:\n  name: w\nspec:\n  size: 1\n", apiVersion)
}

// App is a pruning Kustomization of the folder with its name, which applies into
// its own namespace. Spec has further lines.
func App(namespace, source, name string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: %[3]s
  namespace: %[1]s
spec:
  sourceRef: {kind: GitRepository, name: %[2]s}
  interval: 10m
  path: ./%[3]s
  prune: true
  targetNamespace: %[1]s
  %[4]s
`, namespace, source, name, strings.Join(spec, "\n  "))
}

// OnDeleteStatefulSet has one pod, which is replaced only when somebody deletes it.
func OnDeleteStatefulSet(name, image string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %[1]s}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: %[2]q}]}
`, name, image)
}
