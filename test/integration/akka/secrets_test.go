package akka_test

import (
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestASecretValueInASpecReachesNoEventAndNoLog(t *testing.T) {
	const canary, withheld = "zqxj", "more is withheld"
	f := start(t)
	f.Apply(sample.Secret("vars", canary+"/"+canary))
	f.Repo().Push(rig.Files{"app/a.yaml": manifest("template: {metadata: {labels: {key: '${value}'}}, spec: {" + containers("1") + "}}")})
	f.Repo().GitRepository("repo")
	ks := f.App("repo", "app", func(spec *kustomizev1.KustomizationSpec) {
		spec.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "Secret", Name: "vars"}}}
	})

	f.Eventually(func(c *assert.CollectT) { assert.Contains(c, fmt.Sprint(f.Events(f.cluster)), withheld) })
	status := f.Run("status", "--namespace="+f.Namespace)
	assert.Contains(t, status.Stdout, withheld)
	f.Get(ks)
	assert.NotContains(t, fmt.Sprint(f.Events(f.cluster), f.lockstep.Logs(), status, ks.Status), canary)
	f.Get(f.cluster)
	assert.Contains(t, fmt.Sprint(f.cluster.Status.Conditions), "Invalid value", "whoever may read its spec learns the whole cause")
}
