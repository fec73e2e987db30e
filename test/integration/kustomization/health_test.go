package kustomization_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func timeout(d time.Duration) func(*spec) {
	return func(s *spec) { s.Timeout = &metav1.Duration{Duration: d} }
}

// awaitPending waits until the app waits for the health of an object at the last push.
func (f *fixture) awaitPending(ks *kustomization, object string) {
	f.t.Helper()
	f.AwaitObject(ks, "to wait for "+object, func() bool {
		healthy := condition(ks, meta.HealthyCondition)
		return ks.Status.LastAttemptedRevision == f.revision && healthy.Status == metav1.ConditionUnknown && strings.Contains(healthy.Message, object)
	})
}

func TestHealthyStandsWithoutWait(t *testing.T) {
	f := start(t, rig.Files{"a/web.yaml": sample.Deployment("web", pods.NeverReady)})
	a := f.app("a")
	f.awaitApplied(a)
	f.awaitPending(a, "Deployment/"+f.Namespace+"/web")
	assert.Empty(t, condition(a, meta.ReconcilingCondition))

	f.push(rig.Files{"a/web.yaml": sample.Deployment("web", "web:1")})
	f.AwaitCondition(a, meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason)

	// It keeps following the cluster while the newest commit is broken.
	f.push(rig.Files{"a/web.yaml": "{"})
	f.awaitFailure(a, meta.BuildFailedReason)
	f.Kubectl("set", "image", "deployment/web", "main="+pods.NeverReady)
	f.awaitPending(a, "/web")
}

func TestTimeoutOutlastsRestartsAndUnrelatedCommits(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.Apply(sample.WidgetCRD(group, "Namespaced", "v1"))
	f.begin(rig.Files{"a/w.yaml": sample.Widget(group + "/v1")})
	setReady := func(status string) {
		f.Apply(sample.Widget(group+"/v1") + fmt.Sprintf("status:\n  conditions: [{type: Ready, status: %q, message: warming up}]\n", status))
	}
	f.AwaitCondition(f.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets."+group), "Established", metav1.ConditionTrue, "")
	f.Await("Widgets to be served", func() error {
		_, err := f.TryApply(sample.Widget(group + "/v1"))
		return err
	})
	setReady("False")
	a := f.app("a", waiting, timeout(30*time.Second))
	f.awaitPending(a, "/w: warming up")
	assert.Equal(t, metav1.ConditionUnknown, condition(a, meta.ReadyCondition).Status)
	since := condition(a, meta.ReconcilingCondition).LastTransitionTime

	f.lockstep.Restart()
	f.push(rig.Files{"README.md": "Unrelated."})
	assert.Equal(t, "timeout after 30s waiting for Widget/"+f.Namespace+"/w: warming up", f.awaitFailure(a, meta.HealthCheckFailedReason))
	assert.Equal(t, since, condition(a, meta.ReconcilingCondition).LastTransitionTime)
	assert.Equal(t, metav1.ConditionFalse, condition(a, meta.HealthyCondition).Status)
	assert.Empty(t, a.Status.LastAppliedRevision)

	setReady("True")
	f.awaitApplied(a)

	// A relapse gets the whole timeout again.
	setReady("False")
	f.awaitPending(a, "/w")
}

func TestJobsAreJudgedAndRunOnlyOnce(t *testing.T) {
	f := start(t, rig.Files{
		"running/job.yaml": sample.Job("running", "work"),
		"failed/job.yaml":  sample.Job("failed", pods.Fail),
		"tidy/job.yaml":    sample.Job("tidy", pods.Succeed, "ttlSecondsAfterFinished: 0") + sample.ConfigMap("beside", "one"),
		"swept/job.yaml":   sample.Job("swept", pods.Fail, "ttlSecondsAfterFinished: 0"),
	})
	running, failed, tidy, swept := f.app("running", waiting), f.app("failed", waiting), f.app("tidy", waiting), f.app("swept", waiting)
	f.awaitPending(running, "/running: Job has not completed")
	assert.Regexp(t, `/failed: Error: container main exited with 1, in pod failed-\w+ \(Job failed`, f.awaitFailure(failed, meta.HealthCheckFailedReason))
	f.awaitApplied(tidy)
	f.awaitFailure(swept, meta.HealthCheckFailedReason)
	f.AwaitGone(&batchv1.Job{ObjectMeta: f.Meta("tidy")})
	f.AwaitGone(&batchv1.Job{ObjectMeta: f.Meta("swept")})

	// Further passes neither run the vanished Jobs again nor forget how they ended.
	f.Delete(f.configMap("beside"))
	f.awaitValue("beside", "one")
	f.push(rig.Files{"README.md": "Unrelated."})
	f.awaitApplied(tidy)
	f.awaitFailure(swept, meta.HealthCheckFailedReason)
	assert.Len(t, f.Requests(0).On("jobs").Named("tidy", "swept").Writes(), 2)

	f.Reconcile(tidy)
	assert.Len(t, f.Requests(0).On("jobs").Named("tidy").Writes(), 2, "a request runs it again")
}

func TestNewCommitEndsTheOldWait(t *testing.T) {
	f := start(t, rig.Files{"a/web.yaml": sample.Deployment("web", pods.NeverReady+":0")})
	a := f.app("a", waiting, timeout(10*time.Minute))
	f.awaitPending(a, "/web")
	for i := 1; i < 5; i++ {
		f.push(rig.Files{"a/web.yaml": sample.Deployment("web", fmt.Sprintf("%s:%d", pods.NeverReady, i))})
	}
	f.push(rig.Files{"a/web.yaml": sample.Deployment("web", "web:good")})
	f.awaitApplied(a)
}

func TestWaitingHoldsNoWorker(t *testing.T) {
	f := start(t, rig.Files{
		"a/web.yaml": sample.Deployment("a", pods.NeverReady), "b/web.yaml": sample.Deployment("b", pods.NeverReady), "c/c.yaml": sample.ConfigMap("c", "x"),
	}, "--concurrent=1")
	f.awaitPending(f.app("a", waiting), "/a")
	f.awaitPending(f.app("b", waiting), "/b")
	f.awaitApplied(f.app("c", waiting))
}

func TestHealthChecksNameOtherObjects(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": sample.Deployment("own", "web:1") + sample.Deployment("unchecked", pods.NeverReady)})
	a := f.app("a", func(s *spec) {
		s.HealthChecks = []meta.NamespacedObjectKindReference{{Kind: "Deployment", Name: "own"}, {Kind: "Deployment", Name: "foreign", Namespace: f.Namespace}}
	})
	f.awaitPending(a, "/foreign: not found")
	assert.Equal(t, metav1.ConditionUnknown, condition(a, meta.ReadyCondition).Status)

	f.Apply(sample.Deployment("foreign", "web:1"))
	f.awaitApplied(a)
	assert.Equal(t, metav1.ConditionUnknown, condition(a, meta.HealthyCondition).Status)
	reads := f.Requests(0).Named("foreign").Where(func(r rig.Request) bool { return r.Verb == "get" })
	assert.Len(t, reads, 1, "after the first read the watch tells")

	f.Delete(&appsv1.Deployment{ObjectMeta: f.Meta("foreign")})
	f.AwaitCondition(a, meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason)
}

func TestRootAppliesItselfAndWaitsForItsChildren(t *testing.T) {
	child := func(name string) string {
		return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s}
spec: {interval: 10m0s, path: ./%[1]s, prune: true, wait: true, targetNamespace: NS, sourceRef: {kind: GitRepository, name: repo}}
`, name)
	}
	f := prepare(t)
	f.begin(rig.Files{
		"root/root.yaml":  strings.ReplaceAll(child("root"), "NS", f.Namespace),
		"root/child.yaml": strings.ReplaceAll(child("child"), "NS", f.Namespace),
		"child/web.yaml":  sample.Deployment("web", pods.NeverReady),
	})
	root := f.app("root", waiting)
	f.awaitPending(root, "Kustomization/"+f.Namespace+"/child")
	f.push(rig.Files{"child/web.yaml": sample.Deployment("web", "web:1")})
	f.awaitApplied(root)

	f.push(nil, "root/child.yaml")
	f.AwaitGone(&appsv1.Deployment{ObjectMeta: f.Meta("web")})
	f.awaitApplied(root)
}
