package upgrade_test

import (
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestUnknownFieldsThatAreLiveAtAnUpgradePassUntilACommitTouchesThem(t *testing.T) {
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	group := s.Namespace + ".example.com"
	misspelt := func(name, value string) string { return sample.ConfigMap(name, value) + "imutable: true\n" }
	s.begin(rig.Files{
		"web/old.yaml": misspelt("old", "1"), "web/clean.yaml": sample.ConfigMap("clean", "1"),
		"web/gadgets.yaml": sample.GadgetCRD(group) + sample.Gadget(group, "pruned", "bare: {labels: {a: b}, creationTimestamp: null}"),
		"db/secret.yaml":   sample.Secret("db", "password"), "db/old.yaml": misspelt("older", "1"),
	}, []string{"web", "db"})
	whileStopped := func(files rig.Files) {
		s.lockstep.Stop()
		s.commits = append(s.commits, s.Repo().Push(files))
		upgrade()
		s.lockstep.Restart()
		s.Repo().Poll()
	}
	refusalOf := func(app string) string {
		s.awaitVerdict(gitea.Failure)
		return strings.ReplaceAll(s.AwaitNotReady(s.app(app), meta.ReconciliationFailedReason).Message, s.Namespace+"/", "")
	}
	mark := s.Mark()

	whileStopped(rig.Files{"db/secret.yaml": strings.Replace(sample.Secret("db", "password"), "stringData", "stringdata", 1)})
	assert.Equal(t, `db/secret.yaml: Secret/db: unknown field "stringdata"`, refusalOf("db"))
	s.push(rig.Files{"db/secret.yaml": sample.Secret("db", "password")})
	assert.NotContains(t, s.awaitVerdict(gitea.Success), "broken")
	s.lockstep.AwaitLog("web/old.yaml: ConfigMap/" + s.Namespace + "/old: unknown field")
	assert.Empty(t, s.Requests(mark).Writes().On("configmaps", "secrets", "gadgets"))

	// Drift is repaired after a restart, and at a commit to another object.
	s.lockstep.Stop()
	old := &corev1.ConfigMap{ObjectMeta: s.Meta("old")}
	s.Delete(old)
	whileStopped(rig.Files{"web/clean.yaml": sample.ConfigMap("clean", "2")})
	assert.NotContains(t, s.awaitVerdict(gitea.Success), "broken")
	s.AwaitExists(old)

	// A new mistake is refused even if it would change nothing, and no process saw it come.
	whileStopped(rig.Files{"web/clean.yaml": misspelt("clean", "2")})
	assert.Equal(t, `web/clean.yaml: ConfigMap/clean: unknown field "imutable"`, refusalOf("web"))
	s.push(rig.Files{"web/clean.yaml": sample.ConfigMap("clean", "2"), "web/old.yaml": misspelt("old", "2")})
	assert.Equal(t, `web/old.yaml: ConfigMap/old: unknown field "imutable"`, refusalOf("web"))
	whileStopped(rig.Files{"web/old.yaml": misspelt("old", "1")})
	assert.NotContains(t, s.awaitVerdict(gitea.Success), "broken")
}
