package kustomization_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

var managedResources = []string{"configmaps", "secrets", "services", "serviceaccounts", "deployments"}

// tenObjects is an app whose ConfigMap <name>-0 holds value.
func tenObjects(name, value, image string) string {
	return sample.ConfigMap(name+"-0", value) + sample.ConfigMap(name+"-1", "x") + sample.ConfigMap(name+"-2", "x") +
		sample.Secret(name+"-0", "x") + sample.Secret(name+"-1", "x") + sample.Service(name+"-0", 80) + sample.Service(name+"-1", 80) +
		sample.ServiceAccount(name+"-0") + sample.ServiceAccount(name+"-1") + sample.Deployment(name, image)
}

// onManaged leaves out watches, and the source's own read of its credentials.
func (f *fixture) onManaged(requests rig.Requests) rig.Requests {
	return requests.On(managedResources...).Where(func(r rig.Request) bool { return r.Verb != "watch" && r.Name != f.Repo().Secret })
}

// cost runs a step and returns the requests that it caused. The last poll gives
// stragglers, such as a pass woken by our own write, the time to show up.
func (f *fixture) cost(step func()) rig.Requests {
	f.t.Helper()
	mark := f.Mark()
	step()
	f.Repo().Poll()
	return f.Requests(mark)
}

func TestCommitCostsWhatItChanged(t *testing.T) {
	const apps, changed = 20, "app07"
	files := rig.Files{"README.md": "Apps."}
	for i := range apps {
		name := fmt.Sprintf("app%02d", i)
		files[name+"/objects.yaml"] = tenObjects(name, "one", "web:1")
	}
	f := start(t, files)
	var all []*kustomization
	for i := range apps {
		all = append(all, f.app(fmt.Sprintf("app%02d", i), waiting))
	}
	f.awaitApplied(all...)
	for _, ks := range all {
		require.Len(t, inventory(ks), 10)
		f.awaitEvent(ks, meta.ReconciliationSucceededReason, f.revision)
	}

	assertUntouchedCostOnePatch := func(requests rig.Requests, touched ...string) {
		t.Helper()
		for _, ks := range all {
			if slices.Contains(touched, ks.Name) {
				continue
			}
			own := requests.On("kustomizations").Named(ks.Name)
			if assert.Len(t, own, 1, "requests on %s:\n%s", ks.Name, own) {
				assert.Equal(t, "patch status", own[0].Verb+" "+own[0].Subresource)
			}
			for _, event := range f.Events(ks) {
				assert.NotEqual(t, f.revision, event.Annotations[markPrefix+"revision"], "an untouched app emits no event")
			}
		}
	}
	commit := func(files rig.Files) rig.Requests {
		t.Helper()
		return f.cost(func() {
			f.push(files)
			f.awaitApplied(all...)
		})
	}

	requests := commit(rig.Files{changed + "/objects.yaml": tenObjects(changed, "two", "web:1")})
	t.Logf("a changed ConfigMap: %d requests on managed objects, %d in all", len(f.onManaged(requests)), len(requests))
	f.awaitValue(changed+"-0", "two")
	assert.LessOrEqual(t, len(f.onManaged(requests)), 4, "%s", f.onManaged(requests))
	assert.Len(t, f.onManaged(requests).Writes(), 1)
	assertUntouchedCostOnePatch(requests, changed)

	// A rollout makes the cluster write to the Deployment many times.
	requests = commit(rig.Files{changed + "/objects.yaml": tenObjects(changed, "two", "web:2")})
	t.Logf("a changed image: %d requests on managed objects, %d in all", len(f.onManaged(requests)), len(requests))
	assert.LessOrEqual(t, len(f.onManaged(requests)), 4, "%s", f.onManaged(requests))
	assertUntouchedCostOnePatch(requests, changed)

	requests = commit(rig.Files{"README.md": "Twenty apps."})
	t.Logf("a README commit: %d requests on managed objects, %d in all", len(f.onManaged(requests)), len(requests))
	assert.Empty(t, f.onManaged(requests))
	assertUntouchedCostOnePatch(requests)
}

func TestUntouchedDependantsCostOnePatch(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.Deployment("a", "web:1"), "b/b.yaml": sample.ConfigMap("b", "x"), "c/c.yaml": sample.ConfigMap("c", "x")})
	chain := []*kustomization{f.app("a", waiting), f.app("b", dependsOn("a")), f.app("c", dependsOn("b"))}
	f.awaitApplied(chain...)

	requests := f.cost(func() {
		f.push(rig.Files{"a/a.yaml": sample.Deployment("a", "web:2")})
		f.awaitApplied(chain...)
	})
	assert.Len(t, requests.On("kustomizations").Named("b"), 1)
	assert.Len(t, requests.On("kustomizations").Named("c"), 1)
	assert.Empty(t, requests.On("configmaps"))
}

func TestRequestAndRestartVerifyWithoutWriting(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": tenObjects("a", "one", "web:1"), "b/objects.yaml": sample.ConfigMap("b", "x")})
	a, b := f.app("a", waiting), f.app("b")
	f.awaitApplied(a, b)
	dryRuns := func(requests rig.Requests) rig.Requests {
		return requests.Where(func(r rig.Request) bool { return r.DryRun })
	}

	requests := f.cost(func() { f.Reconcile(a) })
	assert.Len(t, dryRuns(requests), 10, "a request verifies that app alone")
	assert.Empty(t, f.onManaged(requests).Writes())

	mark := f.Mark()
	f.lockstep.Restart()
	f.Await("every object to be verified", func() error {
		if seen := dryRuns(f.Requests(mark)); len(seen) < 11 {
			return fmt.Errorf("only these were:\n%s", seen)
		}
		return nil
	})
	f.Repo().Poll()
	requests = f.Requests(mark)
	assert.Len(t, dryRuns(requests), 11)
	assert.Empty(t, f.onManaged(requests).Writes())
	assert.Empty(t, requests.On("kustomizations").Writes(), "a restart is no news")
}

func TestIntervalOnlyRereadsVariables(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": tenObjects("a", "${value}", "web:1")})
	f.Apply(sample.ConfigMap("vars", "one"))
	a := f.app("a", waiting, substituteVars("ConfigMap"), func(s *spec) { s.Interval = metav1.Duration{Duration: rig.Interval / 3000} })
	f.awaitApplied(a)

	mark := f.Mark()
	f.Await("three intervals", func() error {
		if reads := f.Requests(mark).Named("vars"); len(reads) < 3 {
			return fmt.Errorf("%d reads", len(reads))
		}
		return nil
	})
	assert.Empty(t, f.Requests(mark).Where(func(r rig.Request) bool { return r.Name != "vars" && r.Resource != "events" }))

	f.Apply(sample.ConfigMap("vars", "two"))
	f.awaitValue("a-0", "two")
}

func TestStatusChurnCostsNothing(t *testing.T) {
	f := start(t, rig.Files{"a/web.yaml": sample.Deployment("web", "web:1")})
	f.awaitApplied(f.app("a", waiting))

	web := &appsv1.Deployment{ObjectMeta: f.Meta("web")}
	requests := f.cost(func() {
		for i := range 5 {
			f.Kubectl("patch", "deployment", "web", "--subresource=status", "--type=merge", fmt.Sprintf(`--patch={"status":{"collisionCount":%d}}`, i+1))
		}
		f.Get(web)
	})
	assert.Empty(t, requests.On("deployments"))
}

// Without the right to watch, Lockstep cannot know that an object is unchanged.
func TestForbiddenWatchMeansVerifying(t *testing.T) {
	f := prepare(t)
	user := f.Namespace + "-confined"
	f.Kubectl("create", "rolebinding", "all", "--clusterrole=cluster-admin", "--user="+user)
	f.StartAs(user)
	f.revision = rig.Revision(f.Repo().Push(rig.Files{"a/objects.yaml": sample.ConfigMap("a", "one") + sample.Deployment("web", "web:1")}))
	f.Repo().GitRepository(sourceName)
	a := f.app("a", waiting)
	f.awaitApplied(a)
	refused := f.Requests(0).On("configmaps").Where(func(r rig.Request) bool { return strings.Contains(r.URI, "labelSelector") })
	require.NotEmpty(t, refused)
	require.Equal(t, 403, refused[0].Code)

	f.Kubectl("patch", "configmap", "a", `--patch={"data":{"value":"edited"}}`)
	f.push(rig.Files{"README.md": "Nothing for the app."})
	f.awaitValue("a", "one")
}
