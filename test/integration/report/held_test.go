package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// guarded may carry data. Once its deletion is approved, it stays until its finalizer is taken off.
const guarded = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: data, finalizers: [example.com/slow]},
spec: {replicas: 0, selector: {matchLabels: {app: data}}, template: {metadata: {labels: {app: data}}, spec: {containers: [{name: main, image: data}]}}}}`

func (s *scene) pushTrailer() string {
	s.t.Helper()
	s.Repo().Git("commit", "--allow-empty", "--message=Approve", "--trailer="+v1alpha1.ApprovalTrailer)
	s.Repo().Git("push", "origin", "main")
	return s.Repo().Git("rev-parse", "HEAD")
}

func TestAHeldCommitAndTheOneThatApprovesItAreGreenOnceTheObjectIsGone(t *testing.T) {
	t.Parallel()
	// Each sets a scene with the guarded object, and pushes its removal.
	object := func(s *scene) string {
		s.family(rig.Files{"root/data.yaml": guarded})
		return s.push(nil, "root/data.yaml")
	}
	child := func(s *scene) string {
		s.family(rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web"), "web/data.yaml": guarded})
		return s.push(nil, "root/web.yaml", "web/data.yaml")
	}
	release := func(s *scene) string {
		first := charts.New("shop", "1.0.0", charts.Files{"templates/a.yaml": sample.ConfigMap("released", "0"), "templates/data.yaml": guarded})
		s.family(withRelease(s.indexOf(first), "HelmRepository", "1.0.0"))
		return s.push(withRelease(s.indexOf(shopChart("2.0.0", "0")), "HelmRepository", "2.0.0"))
	}
	for name, c := range map[string]struct {
		hold      func(*scene) string
		isSkipped bool
	}{
		"an object": {object, false}, "a child": {child, false}, "an object of a release": {release, false},
		"an object, between two polls": {object, true}, "a child, between two polls": {child, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			held := c.hold(s)
			assert.Contains(t, s.await(held, gitea.Failure), "Held ")
			s.await(s.push(rig.Files{"README.md": "Between"}), gitea.Success)

			approval := s.pushTrailer()
			if c.isSkipped {
				s.await(s.push(rig.Files{"README.md": "After"}), gitea.Success)
			}
			s.Repo().Poll()
			data := &appsv1.StatefulSet{ObjectMeta: s.Meta("data")}
			s.AwaitObject(data, "to be deleted", func() bool { return data.DeletionTimestamp != nil })
			s.await(held, gitea.Pending)
			s.Reconcile(s.report)
			s.assertVerdicts(approval)

			s.Kubectl("patch", "statefulset", "data", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
			s.await(approval, gitea.Success)
			s.await(held, gitea.Success)
		})
	}
}
