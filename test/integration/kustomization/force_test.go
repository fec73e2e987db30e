package kustomization_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestForceRecreatesOnlyForAnImmutableFieldAndAValidReplacement(t *testing.T) {
	const web = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}"
	f := start(t, rig.Files{"a/job.yaml": sample.Job("migrate", "one"), "a/service.yaml": web})
	a := f.app("a")
	f.awaitApplied(a)
	job, service := &batchv1.Job{ObjectMeta: f.Meta("migrate")}, &corev1.Service{ObjectMeta: f.Meta("web")}
	uids := func() [2]string {
		f.Get(job)
		f.Get(service)
		return [2]string{string(job.UID), string(service.UID)}
	}
	first := uids()

	f.push(rig.Files{"a/job.yaml": sample.Job("migrate", "two")})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "immutable")

	f.push(rig.Files{
		"a/service.yaml": strings.Replace(web, "[{port: 80}]", "[]", 1),
		"a/job.yaml":     strings.Replace(sample.Job("migrate", "two"), "Never", "Sometimes", 1),
	})
	f.Edit(a, func() { a.Spec.Force = true })
	message := f.awaitFailure(a, meta.ReconciliationFailedReason)
	assert.Contains(t, message, "spec.ports: Required value")
	assert.Contains(t, message, "its replacement would be refused")
	assert.Equal(t, first, uids())

	f.Edit(job, func() { job.Finalizers = []string{"example.com/hold"} })
	f.push(rig.Files{"a/job.yaml": sample.Job("migrate", "two"), "a/service.yaml": web})
	f.AwaitObject(a, "to wait for the deletion", func() bool { return strings.Contains(condition(a, meta.ReadyCondition).Message, "to be deleted") })
	f.Edit(job, func() { job.Finalizers = nil })
	f.awaitApplied(a)
	assert.NotEqual(t, first[0], uids()[0])
	assert.Equal(t, first[1], uids()[1])
	assert.Equal(t, "two", job.Spec.Template.Spec.Containers[0].Image)
	f.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, fmt.Sprint(f.Events(a)), "Job/"+f.Namespace+"/migrate deleted", "the deletion is named, and not only the creation")
	})
}

func TestIgnoredFieldsKeepTheirLiveValues(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.Deployment("web", "one") + sample.ConfigMap("a", "git") + sample.ConfigMap("b", "git")})
	a := f.app("a", func(s *spec) {
		s.Ignore = []kustomizev1.IgnoreRule{
			{Paths: []string{"/spec/replicas", "/metadata/annotations/example.com~1note"}},
			{Paths: []string{"/data/value"}, Target: &kustomize.Selector{Kind: "ConfigMap", Name: "a"}},
		}
	})
	f.awaitApplied(a)

	f.Kubectl("scale", "deployment", "web", "--replicas=3")
	f.Kubectl("annotate", "deployment", "web", "example.com/note=mine")
	for _, name := range []string{"a", "b"} {
		f.Kubectl("patch", "configmap", name, `--patch={"data":{"value":"by hand"}}`)
	}
	f.awaitValue("b", "git")
	f.push(rig.Files{"a/a.yaml": sample.Deployment("web", "two") + sample.ConfigMap("a", "git") + sample.ConfigMap("b", "git")})
	f.awaitApplied(a)
	mark := f.Mark()
	f.Reconcile(a)

	assert.Empty(t, f.Requests(mark).On("deployments", "configmaps").Writes())
	web := &appsv1.Deployment{ObjectMeta: f.Meta("web")}
	f.Get(web)
	assert.Equal(t, "two", web.Spec.Template.Spec.Containers[0].Image)
	assert.EqualValues(t, 3, *web.Spec.Replicas)
	assert.Equal(t, "mine", web.Annotations["example.com/note"])
	f.awaitValue("a", "by hand")

	f.Edit(a, func() { a.Spec.Ignore = []kustomizev1.IgnoreRule{{Paths: []string{"spec.replicas"}}} })
	assert.Contains(t, f.AwaitCondition(a, meta.ReadyCondition, metav1.ConditionFalse, "").Message, `spec.ignore[0].paths: "spec.replicas"`)
	f.Edit(a, func() { a.Spec.Ignore = nil })
	f.awaitValue("a", "git")
}
