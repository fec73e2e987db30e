package kustomization_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestChainOfFiveSettlesAtOnceAndInOrder(t *testing.T) {
	names := []string{"l1", "l2", "l3", "l4", "l5"}
	files := func(value string) rig.Files {
		files := rig.Files{}
		for _, name := range names {
			files[name+"/a.yaml"] = sample.ConfigMap(name, value)
		}
		return files
	}
	f := start(t, files("one"))
	var chain []*kustomization
	for i, name := range slices.Backward(names) {
		chain = append(chain, f.app(name, dependsOn(names[max(i-1, 0):i]...)))
	}
	f.awaitApplied(chain...)
	f.push(files("two"))
	f.awaitApplied(chain...)

	var written []string
	for _, request := range f.Requests(0).On("configmaps").Writes() {
		written = append(written, request.Name)
	}
	assert.Equal(t, slices.Concat(names, names), written)
}

func TestDependantWaitsForHealthAtTheSameRevision(t *testing.T) {
	f := start(t, rig.Files{"db/db.yaml": sample.Deployment("db", "db:1"), "web/web.yaml": sample.ConfigMap("web", "one")})
	db, web := f.app("db", waiting), f.app("web", dependsOn("db"))
	f.awaitApplied(db, web)

	f.push(rig.Files{"db/db.yaml": sample.Deployment("db", pods.NeverReady), "web/web.yaml": sample.ConfigMap("web", "two")})
	f.awaitPending(db, "/db")
	assert.Contains(t, f.awaitFailure(web, meta.DependencyNotReadyReason), "dependency '"+f.Namespace+"/db'")
	f.awaitValue("web", "one")

	f.push(rig.Files{"db/db.yaml": sample.Deployment("db", "db:2")})
	f.awaitApplied(web)
	f.awaitValue("web", "two")
}

func TestFailedDependencyShowsOnUntouchedDependants(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x"), "b/b.yaml": sample.ConfigMap("b", "x")})
	a, b := f.app("a"), f.app("b", dependsOn("a"))
	f.awaitApplied(a, b)
	f.push(rig.Files{"a/a.yaml": "{"})
	f.awaitFailure(b, meta.DependencyNotReadyReason)
}

func TestCycleIsNamed(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "x"), "b/b.yaml": sample.ConfigMap("b", "x"), "c/c.yaml": sample.ConfigMap("c", "x")})
	a, b := f.app("a", dependsOn("b")), f.app("b", dependsOn("a"))
	f.awaitApplied(f.app("c"))
	for ks, other := range map[*kustomization]string{a: "b", b: "a"} {
		want := fmt.Sprintf("dependency cycle: %[1]s/%[2]s -> %[1]s/%[3]s -> %[1]s/%[2]s", f.Namespace, ks.Name, other)
		f.AwaitObject(ks, "to name the cycle", func() bool { return condition(ks, meta.ReadyCondition).Message == want })
	}
}
