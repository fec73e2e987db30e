package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const sopsSecret = `apiVersion: v1
kind: Secret
metadata: {name: sealed}
stringData:
  password: ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]
sops:
  mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]
  version: 3.9.0
`

func TestWhatTheControllerRefusesOfAChildIsRejectedByPlanAndDiff(t *testing.T) {
	s := newScene(t)
	child := func(spec ...string) rig.Files {
		return rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web", spec...)}
	}
	s.begin(rig.Files{
		"root/db.yaml": sample.App(s.Namespace, source, "db"), "db/a.yaml": sample.ConfigMap("db", "1"),
		"root/web.yaml": child()["root/web.yaml"], "web/a.yaml": sample.ConfigMap("web", "1"),
	})
	web := s.app("web")

	for _, mistake := range []struct {
		files rig.Files
		named string
	}{
		{child(`dependsOn: [{name: db, readyExpr: "dep.status =="}]`), "readyExpr"},
		{child("wait: true", `healthCheckExprs: [{apiVersion: apps/v1, kind: Deployment, current: "status.phase =="}]`), "spec.healthCheckExprs[0]"},
		{child(`ignore: [{paths: [spec.replicas]}]`), "spec.ignore[0].paths"},
		{rig.Files{"web/secret.yaml": sopsSecret}, "spec.decryption"},
	} {
		s.AwaitReady(web)
		s.edit(mistake.files)
		for command, planned := range map[string]plan{"plan": s.plan(), "diff": s.diff()} {
			rejections := slices.DeleteFunc(planned.Objects, func(e effect) bool { return e.Action != "reject" })
			assert.True(t, planned.Fails, "%s passes a bad %s", command, mistake.named)
			if assert.Len(t, rejections, 1, "%s of a bad %s", command, mistake.named) {
				assert.Equal(t, "web", rejections[0].App)
				assert.Contains(t, rejections[0].Problem, mistake.named)
			}
		}

		s.push()
		assert.Contains(t, s.AwaitNotReady(web, "").Message, mistake.named)

		s.Repo().Git("revert", "--no-commit", "HEAD")
		assert.False(t, s.plan().Fails, "the plan rejects the remedy for a bad %s", mistake.named)
		s.push()
	}
}

func TestAPlanShowsTheHoldForAnObjectWithoutANamespace(t *testing.T) {
	s := newScene(t)
	moving := sample.ConfigMap("moving", "1")
	s.begin(rig.Files{
		"root/db.yaml":  strings.Replace(sample.App(s.Namespace, source, "db"), "  targetNamespace: "+s.Namespace+"\n", "", 1),
		"db/a.yaml":     sample.InNamespace(s.Namespace, sample.ConfigMap("db", "1")),
		"root/old.yaml": moving,
	})
	s.AwaitReady(s.app("db"))

	s.edit(rig.Files{"db/new.yaml": moving}, "root/old.yaml")
	holds := s.plan().Holds
	if assert.Len(t, holds, 1) {
		assert.Contains(t, holds[0], "db cannot be rendered")
	}

	s.push()
	assert.Contains(t, s.AwaitCondition(s.app(root), v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "").Message, "db cannot be rendered")
}
