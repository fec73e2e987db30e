package report_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func gateWith(rules string) string {
	return fmt.Sprintf("---\n{apiVersion: lockstep.gitops/v1alpha1, kind: Gate, metadata: {name: gate}, spec: {sourceRef: {name: %s}, %s}}\n", source, rules)
}

func valued(value string) rig.Files { return rig.Files{"web/a.yaml": sample.ConfigMap("a", value)} }

// harmful changes the cluster, and fails at once.
func harmful(value string) rig.Files {
	return rig.Files{"web/a.yaml": sample.ConfigMap("a", value), "web/job.yaml": sample.Job("migrate", pods.Fail)}
}

func (s *scene) awaitStatusSaying(commit, name, text string) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) { assert.Contains(c, s.Repo().Statuses(commit)[name].Description, text) })
}

func TestAGateHoldsCommitsBackAndKeepsTheOneThatItHasAdmitted(t *testing.T) {
	s := prepare(t)
	s.begin(valued("one"))
	web := s.app("web")
	s.reportToGitea(gitea.Success)
	s.Apply(gateWith("requiredChecks: [ci], soak: 2s"))
	gate := &v1alpha1.Gate{ObjectMeta: s.Meta("gate")}
	s.AwaitReady(gate)
	pass := func(commit string) {
		require.NoError(t, s.Repo().Gitea().PostStatus(t.Context(), commit, gitea.Status{Context: "ci", State: gitea.Success}))
		s.Reconcile(gate)
	}

	second, third := s.push(valued("two")), s.push(valued("three"))
	s.awaitStatusSaying(third, statusName, "Waiting for ci, which is not posted yet")
	s.hotfix("a")
	s.awaitValue("a", "one")
	s.forge.Break()
	pass(second)
	assert.Contains(t, s.AwaitNotReady(gate, "ForgeFailed").Message, "502")
	s.forge.Mend()
	s.Reconcile(gate)
	assert.Contains(t, s.AwaitReady(gate).Message, "is admitted")
	s.await(second, gitea.Success)
	s.Get(gate)
	assert.Equal(t, "two", s.valueOf("a"))
	assert.Equal(t, gitea.Pending, s.Repo().Statuses(third)[statusName].State)

	s.lockstep.Kill()
	require.NoError(t, os.RemoveAll(s.lockstep.StoragePath))
	s.Repo().Git("reset", "--hard", "HEAD~2")
	require.NoError(t, s.Repo().Gitea().Write(valued("rewritten")))
	s.Repo().Git("commit", "--all", "--message=Rewrite")
	s.Repo().Git("push", "--force", "origin", "HEAD")
	rewritten := s.Repo().Git("rev-parse", "HEAD")
	s.hotfix("a")
	s.lockstep.Restart()
	s.awaitValue("a", "two")
	s.awaitStatusSaying(third, statusName, "Superseded before it was admitted")

	s.Apply(gateWith(`windows: [{action: deny, schedule: "* * * * *", duration: 1h, timeZone: Asia/Kolkata}]`))
	s.awaitStatusSaying(rewritten, statusName, "Waiting for an open window")
	assert.Contains(t, s.command(0, "status", "web"), "at the Gate gate: Waiting for an open window")
	assert.Contains(t, s.command(1, "promote", third), "main has no commit")
	assert.Contains(t, s.command(0, "promote"), rewritten[:7]+" was promoted by ")
	s.await(rewritten, gitea.Success)
	assert.Regexp(t, `(?s)Healthy .*Decision +\w+ was promoted by .*Superseded`, s.command(0, "history"))

	s.push(valued("free"))
	s.Delete(gate)
	s.await(s.commit, gitea.Success)
	s.AwaitReady(web)
	assert.Equal(t, "free", s.valueOf("a"))
}

func TestARollbackNeedsNoGateAndDeletesNoData(t *testing.T) {
	s := prepare(t)
	address := s.Address()
	s.begin(valued("good"), "--page-addr="+address)
	web, good := s.app("web"), s.commit
	s.reportToGitea(gitea.Success)
	files := harmful("bad")
	files["web/data.yaml"] = sample.OnDeleteStatefulSet("data", "db")
	bad := s.push(files)
	s.await(bad, gitea.Failure)
	var notes []rig.Files
	for i := range 12 {
		notes = append(notes, rig.Files{"README.md": fmt.Sprint(i)})
	}
	later := s.Repo().PushEach(notes...)
	s.Repo().Poll()
	s.await(later[11], gitea.Success)

	assert.Regexp(t, `(?s)to `+good[:7]+`.*held: 1 to delete.*change ConfigMap.*-  value: bad\n.*value: good`, s.command(0, "rollback", "--dry-run"))
	assert.Equal(t, "bad", s.valueOf("a"))
	assert.Contains(t, s.command(0, "rollback"), later[11][:7]+" was rolled back to "+good[:7]+" by ")
	s.awaitValue("a", "good")
	s.AwaitCondition(web, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "CarriesData")
	s.awaitStatusSaying(bad, statusName, "Rolled back to "+good[:7])
	assert.Equal(t, gitea.Failure, s.Repo().Statuses(bad)[statusName].State)

	s.Await("wait to know of the rollback", func() error {
		if waited := s.Run("wait", "-n", s.Namespace, "--commit", later[11]); waited.ExitCode != 2 {
			return errors.New(waited.Stdout)
		}
		return nil
	})

	// A Gate that comes later goes on with the rollback.
	successor := &v1alpha1.Gate{ObjectMeta: s.Meta("rules"), Spec: v1alpha1.GateSpec{SourceRef: v1alpha1.SourceRef{Name: source}, Rollback: true}}
	s.Create(successor)
	s.AwaitReady(successor)
	assert.Equal(t, []string{good, later[11]}, []string{successor.Status.Admitted.Commit, successor.Status.Tip})

	_, page := s.Fetch(http.MethodGet, "http://"+address, "")
	assert.Regexp(t, `(?s)Needs a person.*Rolled back.*Held.*lockstep approve -n \S+ web.*Recent commits`, page)
	code, page := s.Fetch(http.MethodGet, fmt.Sprintf("http://%s/commits/%s/repo/%s", address, s.Namespace, later[0]), "")
	assert.Equal(t, http.StatusOK, code, "a commit that has left the Report has its page")
	assert.Contains(t, page, "/commit/"+later[0])
	assert.Equal(t, 14, strings.Count(s.command(0, "history", "--output=json"), `"commit"`)-1)

	s.await(s.push(valued("mended"), "web/job.yaml"), gitea.Success)
	assert.Equal(t, "mended", s.valueOf("a"))
}

// production is a second control plane with a Lockstep of its own, whose Gate requires the scene's verdict.
type production struct {
	*scene

	client   client.Client
	lockstep *rig.Lockstep
}

const productionStatus = "lockstep/production"

func (s *scene) startProduction() production {
	s.t.Helper()
	kubeconfig, admin := s.SecondCluster()
	path := filepath.Join(s.TempDir(), "kubeconfig")
	require.NoError(s.t, os.WriteFile(path, []byte(kubeconfig), 0o600))
	output, err := s.Command(path, "install", "--crds-only", "--hazelcast=false", "--akka=false", "--instaclustr=false").CombinedOutput()
	require.NoError(s.t, err, string(output))
	manifests := filepath.Join(s.TempDir(), "production.yaml")
	require.NoError(s.t, os.WriteFile(manifests, []byte(sample.Namespace(s.Namespace)+gateWith("requiredChecks: ["+statusName+"]")+sample.App(s.Namespace, source, "web")+fmt.Sprintf(`
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: %[1]s, password: %[2]q, token: %[2]q}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}, spec: {url: %[3]q, ref: {branch: main}, interval: 1s, secretRef: {name: login}}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: forge}, spec: {type: gitea, address: %[3]q, secretRef: {name: login}}}
---
{apiVersion: lockstep.gitops/v1alpha1, kind: Report, metadata: {name: repo}, spec: {sourceRef: {name: repo}, providerRef: {name: forge}}}
`, s.Repo().User, s.Repo().Token, s.Repo().URL)), 0o600))
	s.Kubectl("--kubeconfig="+path, "apply", "--server-side", "--filename="+manifests)
	return production{s, admin, s.Start("--kubeconfig="+path, "--cluster-name=production")}
}

// crash kills both Locksteps, and starts them again.
func (p production) crash() {
	for _, lockstep := range []*rig.Lockstep{p.scene.lockstep, p.lockstep} {
		lockstep.Kill()
		lockstep.Restart()
	}
}

func (p production) configMap() *corev1.ConfigMap {
	p.t.Helper()
	live := p.scene.configMap("a")
	require.NoError(p.t, p.client.Get(p.t.Context(), client.ObjectKeyFromObject(live), live))
	return live
}

func TestAGoodCommitReachesProductionAndABadOneIsRolledBackInStaging(t *testing.T) {
	s := prepare(t)
	s.begin(valued("first"))
	s.app("web")
	prod := s.startProduction()
	s.Repo().AwaitStatus(s.commit, productionStatus, gitea.Pending)
	s.reportToGitea(gitea.Success)
	s.Repo().AwaitStatus(s.commit, productionStatus, gitea.Success)
	s.Apply(gateWith("rollback: true"))
	gate := &v1alpha1.Gate{ObjectMeta: s.Meta("gate")}
	s.AwaitCondition(gate, meta.ReadyCondition, metav1.ConditionTrue, "")

	good := s.push(valued("good"))
	prod.crash()
	s.await(good, gitea.Success)
	prod.crash()
	s.Repo().AwaitStatus(good, productionStatus, gitea.Success)
	before := prod.configMap()
	assert.Equal(t, "good", before.Data["value"])

	// The second is green in staging, as it changes nothing, and yet it has the first one's change.
	commits := s.Repo().PushEach(harmful("bad"), rig.Files{"README.md": "Hello."})
	s.Repo().Poll()
	s.AwaitObject(gate, "to admit them", func() bool { return gate.Status.Tip == commits[1] })
	prod.crash()
	s.AwaitObject(gate, "to roll back", func() bool { return gate.Status.Admitted.Reason == v1alpha1.RolledBack })
	prod.crash()
	s.awaitStatusSaying(commits[0], statusName, "Rolled back to "+good[:7]+": web: Job/")
	s.awaitValue("a", "good")
	s.await(good, gitea.Success)
	s.await(commits[1], gitea.Success)
	s.awaitStatusSaying(commits[1], productionStatus, "on the earlier "+commits[0][:7]+", where it has failed")
	prod.crash()
	s.Reconcile(gate)
	assert.Equal(t, good, gate.Status.Admitted.Commit, "it is not tried again")
	assert.Equal(t, before.ResourceVersion, prod.configMap().ResourceVersion)

	mended := s.push(valued("mended"), "web/job.yaml")
	s.Repo().AwaitStatus(mended, productionStatus, gitea.Success)
	assert.Equal(t, "mended", prod.configMap().Data["value"])
	assert.Equal(t, gitea.Failure, s.Repo().Statuses(commits[0])[statusName].State)
	for _, status := range s.Repo().StatusHistory(commits[0]) {
		assert.NotEqual(t, gitea.Success, status.State)
	}
	s.Get(gate)
	assert.Len(t, gate.Status.Overrides, 1)
}

func TestARollbackBehindTheCommitThatBroughtTheGateKeepsTheGate(t *testing.T) {
	s := prepare(t)
	s.begin(valued("good"))
	s.app("web")
	s.reportToGitea(gitea.Success)
	good := s.commit
	s.await(s.push(rig.Files{"web/gate.yaml": gateWith("rollback: true"), "web/a.yaml": sample.ConfigMap("a", "bad")}), gitea.Success)
	suspendSource := func(value bool) {
		s.Kubectl("patch", "gitrepository", source, "--type=merge", fmt.Sprintf(`--patch={"spec": {"suspend": %t}}`, value))
	}
	suspendSource(true)
	s.command(0, "suspend", "web")
	said := s.command(0, "rollback", good[:7])
	assert.Contains(t, said, "go back only when they are resumed: Kustomization/"+s.Namespace+"/web")
	assert.Contains(t, said, "It goes out once the source is resumed.")
	assert.Contains(t, said, "change ConfigMap/"+s.Namespace+"/a")
	assert.NotContains(t, said, "Gate/"+s.Namespace+"/gate")
	suspendSource(false)
	s.command(0, "resume", "web")
	s.awaitStatusSaying(s.commit, statusName, "Rolled back")
	s.command(0, "wait", "--newest", "--commit", good)
	gate := &v1alpha1.Gate{ObjectMeta: s.Meta("gate")}
	s.Reconcile(gate)
	assert.Equal(t, "good", s.valueOf("a"))

	s.await(s.push(valued("mended")), gitea.Success)
	s.await(s.push(nil, "web/gate.yaml"), gitea.Success)
	assert.False(t, s.Exists(gate))
}

func TestARollbackKeepsTheRulesThatACommitWaitsFor(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/gate.yaml": gateWith(""), "web/a.yaml": sample.ConfigMap("a", "good")})
	web, good := s.app("web"), s.commit
	s.reportToGitea(gitea.Success)
	s.await(s.push(rig.Files{"web/gate.yaml": gateWith("manual: true"), "web/a.yaml": sample.ConfigMap("a", "bad")}), gitea.Success)
	unapproved := s.push(rig.Files{"web/gate.yaml": gateWith(""), "web/a.yaml": sample.ConfigMap("a", "unapproved")})
	s.awaitStatusSaying(unapproved, statusName, "lockstep promote")
	assert.Contains(t, s.command(1, "rollback", unapproved), "waits at the Gate")

	plan := s.command(0, "rollback")
	assert.Contains(t, plan, "change ConfigMap/"+s.Namespace+"/a")
	assert.NotContains(t, plan, "Gate/"+s.Namespace+"/gate")
	s.command(0, "wait", "--newest", "--commit", good)
	gate := &v1alpha1.Gate{ObjectMeta: s.Meta("gate")}
	s.Reconcile(web)
	s.Reconcile(gate)
	assert.True(t, gate.Spec.Manual)
	assert.Equal(t, []string{good, "good"}, []string{gate.Status.Admitted.Commit, s.valueOf("a")})

	// Its manifest is the one that the restored commit has, and is applied all the same.
	s.command(0, "promote")
	s.await(unapproved, gitea.Success)
	s.Reconcile(gate)
	assert.False(t, gate.Spec.Manual)
}
