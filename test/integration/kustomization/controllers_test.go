package kustomization_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const fieldLeft = "FieldLeft"

// poolCRD defines a kind that can be scaled, and that has an immutable field and two that exclude each other.
func poolCRD(group string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, properties: {size: {type: integer}}}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.mode) || self.mode != 'off' || !has(self.tuning)"
              properties:
                size: {type: integer, maximum: 100}
                note: {type: string}
                mode: {type: string}
                tuning: {type: string}
                zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                users: {type: array, items: {type: string}}
`, group)
}

func pool(group, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s/v1, kind: Pool, metadata: {name: %s}, spec: {%s}}\n", group, name, spec)
}

func podAutoscaler(name, target string, minReplicas int) string {
	return fmt.Sprintf("---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %s}, "+
		"spec: {minReplicas: %d, maxReplicas: 9, scaleTargetRef: {%s, name: %[1]s}}}\n", name, minReplicas, target)
}

const ofDeployment = "apiVersion: apps/v1, kind: Deployment"

func withReplicas(manifest, line string) string {
	return strings.Replace(manifest, "replicas: 1", line, 1)
}

// fieldOf reads a field of an object such as deployment/web, by a JSONPath.
func (f *fixture) fieldOf(object, path string) string {
	f.t.Helper()
	return f.Kubectl("get", object, "--output=jsonpath={"+path+"}")
}

func (f *fixture) awaitField(object, path, want string) {
	f.t.Helper()
	f.Eventually(func(c *assert.CollectT) { assert.Equal(c, want, f.fieldOf(object, path), object+path) })
}

// editAs makes a merge patch as a field manager.
func (f *fixture) editAs(manager, object, patch string, flags ...string) {
	f.t.Helper()
	f.Kubectl(append([]string{"patch", object, "--type=merge", "--field-manager=" + manager, "--patch=" + patch}, flags...)...)
}

func (f *fixture) scaleAs(manager, object string, count int) {
	f.t.Helper()
	f.editAs(manager, object, fmt.Sprintf(`{"spec":{"replicas":%d}}`, count), "--subresource=scale")
}

func TestAnAutoscalersCountStands(t *testing.T) {
	const web, count = "deployment/web", ".spec.replicas"
	image := func(tag string) rig.Files { return rig.Files{"a/web.yaml": sample.Deployment("web", tag)} }
	f := start(t, rig.Files{"a/web.yaml": sample.Deployment("web", "web:1"), "a/hpa.yaml": podAutoscaler("web", ofDeployment, 3), "a/more.yaml": configMaps("a", 2)})
	a := f.app("a")
	f.awaitApplied(a)

	// The real autoscaler needs no metrics to reach its minimum.
	mark := f.Mark()
	event := f.awaitEvent(a, fieldLeft, "/web: spec.replicas is left to kube-controller-manager")
	assert.Equal(t, "Warning", event.Type)
	f.Reconcile(a)
	assert.Empty(t, f.Requests(mark).On("deployments").Writes())

	requests := f.cost(func() {
		f.push(image("web:2"))
		f.awaitApplied(a)
	})
	assert.Len(t, requests.On("deployments", "horizontalpodautoscalers"), 3, "a read, a dry run and a write")
	assert.Equal(t, "3", f.fieldOf(web, count))

	f.lockstep.Stop()
	f.revision = rig.Revision(f.Repo().Push(image("web:3")))
	f.lockstep.Restart()
	f.Repo().Poll()
	f.awaitApplied(a)
	f.Kubectl("set", "image", web, "main=by-hand")
	f.awaitField(web, ".spec.template.spec.containers[0].image", "web:3")
	assert.Equal(t, "3", f.fieldOf(web, count), "neither a commit after a restart nor a repair resets it")

	four := rig.Files{"a/web.yaml": withReplicas(sample.Deployment("web", "web:3"), "replicas: 4")}
	f.push(four)
	f.awaitApplied(a)
	assert.Equal(t, "4", f.fieldOf(web, count), "a commit that changes the count reaches the cluster")
	f.Kubectl("scale", web, "--replicas=7")
	f.awaitField(web, count, "4")

	f.scaleAs("kube-controller-manager", web, 6)
	f.Reconcile(a)
	require.Equal(t, "6", f.fieldOf(web, count))
	f.push(nil, "a/hpa.yaml")
	f.awaitField(web, count, "4")
}

func TestOtherAutoscalersAndADroppedCount(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	workers, spare := "pools."+group+"/workers", "pools."+group+"/spare"
	three := func(name string) string { return withReplicas(sample.Deployment(name, "web:1"), "replicas: 3") }
	none := func(name string) string { return withReplicas(sample.Deployment(name, "web:1"), "") }
	ofPool := "apiVersion: " + group + "/v1, kind: Pool"
	f.Apply(poolCRD(group) + podAutoscaler("workers", ofPool, 1) + sample.ForeignCRD("keda.sh", "v1alpha1", "ScaledObject", "scaledobjects"))
	f.Kubectl("wait", "--for=condition=Established", "crd/scaledobjects.keda.sh")
	f.Apply("{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: queue}, spec: {scaleTargetRef: {name: queue}}}")
	f.Kubectl("create", "deployment", "adopted", "--image=web:1", "--replicas=3")
	f.begin(rig.Files{
		"a/scaled.yaml":  sample.Deployment("queue", "web:1") + sample.Deployment("other", "web:1") + pool(group, "workers", "size: 1"),
		"a/dropped.yaml": three("web") + three("plain") + pool(group, "spare", "size: 3"),
		"a/adopted.yaml": none("adopted") + podAutoscaler("adopted", ofDeployment, 1),
	})
	a := f.app("a")
	f.awaitApplied(a)
	assert.Equal(t, "3", f.fieldOf("deployment/adopted", ".spec.replicas"))

	mark := f.Mark()
	f.scaleAs("k3s", workers, 5)
	f.scaleAs("keda", "deployment/queue", 0)
	f.awaitEvent(a, fieldLeft, "/workers: spec.size is left to k3s")
	f.awaitEvent(a, fieldLeft, "/queue: spec.replicas is left to ScaledObject/")
	for _, count := range []int{2, 0} {
		f.scaleAs("keda", "deployment/queue", count)
		f.Reconcile(a)
	}
	assert.Empty(t, f.Requests(mark).On("pools", "deployments").Writes())
	f.Kubectl("scale", workers, "--replicas=0")
	f.awaitField(workers, ".spec.size", "1")
	f.scaleAs("k3s", workers, 5)

	// A program that nobody knows is taken for a person until it comes back.
	f.scaleAs("homemade", "deployment/other", 2)
	f.awaitField("deployment/other", ".spec.replicas", "1")
	f.scaleAs("homemade", "deployment/other", 4)
	f.awaitEvent(a, fieldLeft, "/other: spec.replicas is left to homemade")

	f.push(rig.Files{"a/dropped.yaml": none("web") + none("plain") + pool(group, "spare", "note: scaled") +
		podAutoscaler("web", ofDeployment, 1) + podAutoscaler("spare", ofPool, 1)})
	f.awaitApplied(a)
	f.lockstep.Restart()
	f.Reconcile(a)
	for name, want := range map[string]string{"web": "3", "plain": "1", "queue": "0", "other": "4"} {
		assert.Equal(t, want, f.fieldOf("deployment/"+name, ".spec.replicas"), name)
	}
	assert.Equal(t, "5", f.fieldOf(workers, ".spec.size"))
	assert.Equal(t, "3", f.fieldOf(spare, ".spec.size"))
}

func TestAggregatedRolesOperatorsAndInjectorsAreNotFought(t *testing.T) {
	f := prepare(t)
	ns, group := f.Namespace, f.Namespace+".example.com"
	own, shared, hooks := "pools."+group+"/own", "pools."+group+"/shared", "validatingwebhookconfiguration/"+ns
	pools := func(users string) string {
		return pool(group, "own", "users: [git]") + pool(group, "shared", "note: git, users: "+users)
	}
	f.begin(rig.Files{"a/pools.yaml": pools("[git]"), "a/cluster.yaml": poolCRD(group) + fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {of: %[1]s}}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s-part, labels: {of: %[1]s}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks: [{name: none.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: Cg==, service: {namespace: %[1]s, name: none}}}]
`, ns)})
	a := f.app("a")
	f.awaitApplied(a)

	mark := f.Mark()
	f.Kubectl("patch", hooks, "--field-manager=cainjector", `--patch={"webhooks":[{"name":"none.example.com","clientConfig":{"caBundle":"Y2E="}}]}`)
	f.editAs("pool-operator", own, `{"status":{"size":1}}`, "--subresource=status")
	f.editAs("pool-operator", own, `{"spec":{"users":["git","operator"]}}`)
	f.awaitEvent(a, fieldLeft, "rules is left to clusterrole-aggregation-controller")
	f.awaitEvent(a, fieldLeft, "webhooks[*].clientConfig.caBundle is left to cainjector")
	f.awaitEvent(a, fieldLeft, "/own: spec.users is left to pool-operator")
	assert.Empty(t, f.Requests(mark).On("pools", "clusterroles", "validatingwebhookconfigurations").Writes())

	appended := `{"spec":{"users":["git","silent"]}}`
	f.editAs("silent-operator", shared, appended)
	f.awaitField(shared, ".spec.users[*]", "git")
	f.editAs("silent-operator", shared, appended)
	f.awaitEvent(a, fieldLeft, "/shared: spec.users is left to silent-operator")
	for range 3 {
		f.editAs("kubectl-edit", shared, `{"spec":{"note":"by hand"}}`)
		f.awaitField(shared, ".spec.note", "git")
	}

	f.lockstep.Stop()
	mark = f.Mark()
	observer := f.Start("--observe")
	observer.AwaitLog("agrees with Flux")
	observer.Stop()
	f.lockstep.Restart()
	f.Reconcile(a)
	assert.Empty(t, f.Requests(mark).On("pools", "clusterroles", "validatingwebhookconfigurations").Writes())
	assert.Equal(t, "git silent", f.fieldOf(shared, ".spec.users[*]"))
	assert.Equal(t, "pods", f.fieldOf("clusterrole/"+ns, ".rules[0].resources[0]"))

	f.push(rig.Files{"a/pools.yaml": pools("[new]")})
	f.awaitApplied(a)
	assert.Equal(t, "new", f.fieldOf(shared, ".spec.users[*]"))
	assert.Equal(t, "git operator", f.fieldOf(own, ".spec.users[*]"))
}
