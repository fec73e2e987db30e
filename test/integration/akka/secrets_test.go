package akka_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestASecretValueInASpecReachesNoStatusNoEventAndNoLog(t *testing.T) {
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
	f.Get(f.cluster)
	assert.Contains(t, fmt.Sprint(f.cluster.Status.Conditions), "Invalid, spec.template.labels")
	assert.NotContains(t, fmt.Sprint(f.cluster.Status, status), canary)

	f.Kubectl("annotate", "akkacluster", f.cluster.Name, "lockstep.gitops/show-cause=true")
	f.AwaitObject(f.cluster, "to give the whole cause", func() bool { return strings.Contains(fmt.Sprint(f.cluster.Status.Conditions), canary) })
	f.Get(ks)
	assert.NotContains(t, fmt.Sprint(f.Events(f.cluster), f.lockstep.Logs(), f.Run("status", "--namespace="+f.Namespace), ks.Status), canary)
}
