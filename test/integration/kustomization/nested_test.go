package kustomization_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// child is a Kustomization of the folder "child", with further fields of spec.
func (f *fixture) child(fields string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: child}
spec: {interval: 10m0s, path: ./child, prune: true, wait: true, targetNamespace: %s, sourceRef: {kind: GitRepository, name: %s}, %s}
`, f.Namespace, sourceName, fields)
}

func TestRemovingAChildWithItsFolderIsNoFailure(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{
		"base/a.yaml": sample.ConfigMap("base", "x"), "root/keep.yaml": sample.ConfigMap("keep", "x"),
		"root/child.yaml": f.child(""), "child/c.yaml": sample.ConfigMap("c", "x"),
	})
	forge := f.report("forge")
	f.app("base")
	f.app("root", dependsOn("base"))
	f.Repo().AwaitStatus(f.commit, forge.context("child"), gitea.Success)

	f.push(nil, "root/child.yaml", "child")
	f.AwaitGone(&kustomization{ObjectMeta: f.Meta("child")})
	f.Repo().AwaitStatus(f.commit, forge.context("root"), gitea.Success)
	assert.NotContains(t, f.Repo().Statuses(f.commit), forge.context("child"))
}

func TestChildIsJudgedByWhatTheCommitMakesOfIt(t *testing.T) {
	const fromVars = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"
	f := prepare(t)
	f.begin(rig.Files{
		"root/vars.yaml": sample.ConfigMap("vars", "one"), "root/child.yaml": f.child(fromVars),
		"child/c.yaml": sample.ConfigMap("c", "${value}") + sample.Deployment("web", "web:1"),
	})
	forge := f.report("forge")
	f.app("root")
	f.awaitValue("c", "one")

	f.push(rig.Files{"root/vars.yaml": sample.ConfigMap("vars", "two")})
	f.awaitValue("c", "two")

	f.push(rig.Files{"root/child.yaml": f.child(fromVars + ", timeout: 2s, images: [{name: web, newTag: " + pods.NeverReady + "}]")})
	f.Repo().AwaitStatus(f.commit, forge.context("child"), gitea.Failure)
	for _, status := range f.Repo().StatusHistory(f.commit) {
		if status.Context == forge.context("child") {
			assert.Equal(t, gitea.Failure, status.State, "it was never green")
		}
	}
}
