package kustomization_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAMarkCountsThoughTheRemovalCameInTheSamePush(t *testing.T) {
	disposable := strings.Replace(claim, "metadata: {", `metadata: {annotations: {lockstep.gitops/disposable: "true"}, `, 1)
	f := start(t, rig.Files{
		"a/stays.yaml": configMaps("a", 3), "a/kept.yaml": sample.ConfigMap("kept", "1"), "a/goes.yaml": sample.ConfigMap("goes", "1"),
		"b/stays.yaml": configMaps("b", 3), "b/claim.yaml": disposable,
	})
	a, b := f.app("a"), f.app("b")
	f.awaitApplied(a, b)

	f.Repo().Push(rig.Files{"a/kept.yaml": sample.ConfigMap("kept", "1", "prune: disabled"), "b/claim.yaml": claim})
	f.push(nil, "a/kept.yaml", "a/goes.yaml", "b/claim.yaml")
	f.AwaitGone(f.configMap("goes"))
	f.awaitPruned(a)
	assert.True(t, f.Exists(f.configMap("kept")))
	f.awaitHeld(b, "CarriesData")
}

func TestATrailerForAChangeOfSpecReleasesNoOtherHold(t *testing.T) {
	f := prepare(t)
	other := strings.Replace(claim, "name: data", "name: other", 1)
	f.begin(rig.Files{"root/a.yaml": f.nested("a") + f.nested("b"), "a/claim.yaml": claim, "b/stays.yaml": configMaps("b", 3), "b/claim.yaml": other})
	f.awaitApplied(f.app("root"), f.named("a"), f.named("b"))
	f.push(nil, "b/claim.yaml")
	f.awaitHeld(f.named("b"), "CarriesData")

	f.pushWithTrailer(rig.Files{"root/a.yaml": f.nested("a", "nameSuffix: -new") + f.nested("b")})
	f.awaitPruned(f.named("a"))
	f.awaitHeldAfterTrailers(f.named("b"), "CarriesData")
}
