package report_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func (s *scene) awaitStored(report *v1alpha1.Report, state, posted v1alpha1.State) {
	s.t.Helper()
	s.AwaitObject(report, fmt.Sprintf("to be %s, with %q posted", state, posted), func() bool {
		commits := report.Status.Commits
		return len(commits) > 0 && commits[0].Commit == s.commit && commits[0].State == state && commits[0].Posted == posted
	})
}

func TestAOneLineCommitAmongAHundredAppsCostsTwoForgeCalls(t *testing.T) {
	s := prepare(t)
	files := rig.Files{}
	for i := range 101 {
		files[fmt.Sprintf("app-%d/a.yaml", i)] = sample.ConfigMap(fmt.Sprint("a-", i), "1")
	}
	s.begin(files)
	for i := range 101 {
		s.app(fmt.Sprint("app-", i))
	}
	s.reportToGitea(gitea.Success)
	s.awaitStored(s.report, v1alpha1.Success, v1alpha1.Success)
	before := len(s.forge.Calls())

	s.push(rig.Files{"app-42/a.yaml": sample.ConfigMap("a-42", "2")})

	assert.Equal(t, "Live and healthy: app-42: ConfigMap/"+s.Namespace+"/a-42 configured", s.await(s.commit, gitea.Success))
	s.Reconcile(s.report)
	assert.LessOrEqual(t, len(s.forge.Calls())-before, 2)

	assert.Equal(t, 100, s.report.Status.OtherApps.Count)
	s.lockstep.Restart()
	s.push(rig.Files{"app-7/a.yaml": sample.ConfigMap("a-7", "2")})
	assert.Equal(t, "Live and healthy: app-7: ConfigMap/"+s.Namespace+"/a-7 configured", s.await(s.commit, gitea.Success), "the packed records outlast a restart")
}

func TestEachClusterHasOneContextAndWritesNothingAfterItsVerdict(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	for i := range 60 {
		require.NoError(t, s.Repo().Gitea().PostStatus(t.Context(), s.commit, gitea.Status{Context: fmt.Sprint("ci/", i), State: gitea.Success}))
	}
	web := s.app("web")
	s.reportToGitea(gitea.Success)

	other := &scene{Rig: rig.New(t), t: t}
	other.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: git}, stringData: {username: %s, password: %s}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}, spec: {url: "%[3]s", ref: {branch: main}, interval: 10m, secretRef: {name: git}}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: forge}, spec: {type: gitea, address: "%[3]s", secretRef: {name: git}}}
`, s.Repo().User, s.Repo().Token, s.Repo().URL))
	other.app("web")
	unnamed := other.createReport("repo", providerName)
	other.Start()
	other.commit = s.commit
	other.awaitStored(unnamed, v1alpha1.Success, v1alpha1.Success)
	assert.Regexp(t, `^lockstep/cluster-[0-9a-f]{8}$`, unnamed.Status.Context)
	assert.Len(t, s.Repo().Statuses(s.commit), 62)

	s.awaitStored(s.report, v1alpha1.Success, v1alpha1.Success)
	posts, calls := len(s.Repo().StatusHistory(s.commit)), len(s.forge.Calls())
	for range 100 {
		s.Reconcile(web)
	}
	mark := s.Mark()
	s.lockstep.Restart()
	s.Reconcile(web)
	s.Reconcile(s.report)
	assert.Len(t, s.Requests(mark).On("reports").Writes(), 1, "only the request is acknowledged")
	assert.Len(t, s.forge.Calls(), calls)

	// A crash between the post and its record is found out by looking.
	s.lockstep.Kill()
	s.Kubectl("patch", "report", "repo", "--subresource=status", "--type=json", `--patch=[{"op":"remove","path":"/status/commits/0/posted"}]`)
	s.lockstep.Restart()
	s.awaitStored(s.report, v1alpha1.Success, v1alpha1.Success)
	assert.Len(t, s.Repo().StatusHistory(s.commit), posts)
}

func TestVerdictsOutlastAnOutageAndACrashInIt(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1")})
	s.app("web")
	s.reportToGitea(gitea.Success)
	pending := s.push(rig.Files{"web/b.yaml": sample.Deployment("b", pods.NeverReady)})
	s.awaitStored(s.report, v1alpha1.Pending, v1alpha1.Pending)

	s.forge.Break()
	red := s.push(rig.Files{"web/b.yaml": broken})
	s.awaitStored(s.report, v1alpha1.Failure, "")
	green := s.push(nil, "web/b.yaml")
	s.awaitStored(s.report, v1alpha1.Success, "")
	assert.Contains(t, s.AwaitNotReady(s.report, "ForgeFailed").Message, "502")
	s.lockstep.Kill()
	s.forge.Mend()
	s.lockstep.Restart()

	s.await(green, gitea.Success)
	s.await(red, gitea.Failure)
	s.awaitSuperseded(pending, red)
	s.AwaitReady(s.report)
}

func TestADeletedReportLeavesNothingPending(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.Deployment("a", pods.NeverReady)})
	s.app("web")
	s.reportToGitea(gitea.Pending)

	s.Delete(s.report)

	assert.Equal(t, "No verdict: the Report was deleted", s.await(s.commit, gitea.Failure))
	s.AwaitGone(s.report)
}

func TestARenamedStatusLeavesNothingPending(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.Deployment("a", pods.NeverReady)})
	s.app("web")
	s.reportToGitea(gitea.Pending)

	s.Edit(s.report, func() { s.report.Spec.Context = "deploy" })

	assert.Equal(t, "No verdict: the status is now called deploy", s.await(s.commit, gitea.Failure))
	s.Repo().AwaitStatus(s.commit, "deploy", gitea.Pending)
}

func TestAReportSaysWhatItLacks(t *testing.T) {
	s := prepare(t)
	report := s.createReport("repo", providerName)
	s.begin(rig.Files{"README.md": "x"})
	assert.Contains(t, s.AwaitNotReady(report, "ProviderUnavailable").Message, `"forge" not found`)

	s.Repo().Provider(providerName, s.Repo().URL)

	s.await(s.commit, gitea.Success)
	s.AwaitReady(report)
}

// The fakes refuse long keys, repeats and unknown commits.
func TestEveryForgeGetsPendingAndThenTheVerdict(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": played})
	s.app("web")
	s.awaitApps()
	fakes := map[*v1alpha1.Report]*forges.Forge{}
	for _, kind := range forges.Kinds {
		fake := s.FakeForge(string(kind), kind)
		fake.AddCommits(s.commit)
		report := s.createReport(string(kind), string(kind))
		s.Edit(report, func() { report.Spec.Context = "lockstep/" + strings.Repeat("production-", 8) })
		fakes[report] = fake
	}
	for report := range fakes {
		s.AwaitReady(report)
		s.awaitStored(report, v1alpha1.Pending, v1alpha1.Pending)
	}
	s.lockstep.Restart()
	s.playPod(true)
	for report, fake := range fakes {
		s.awaitStored(report, v1alpha1.Success, v1alpha1.Success)
		history := fake.History(s.commit)
		verdict := history[len(history)-1]
		history = slices.DeleteFunc(history, func(status forges.Status) bool { return status.Context != verdict.Context })
		assert.Equal(t, []forges.State{forges.Pending, forges.Success}, []forges.State{history[0].State, verdict.State}, fake.Kind)
		assert.Len(t, history, 2, fake.Kind)
		assert.Contains(t, verdict.Description, "Live and healthy")
	}
}

func TestUnderARateLimitTheVerdictGoesBeforeTheAppsStatuses(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"a/x.yaml": sample.ConfigMap("a", "1"), "b/x.yaml": sample.ConfigMap("b", "1")})
	s.app("a")
	s.app("b")
	s.awaitApps()
	fake := s.FakeForge(providerName, forges.GitHub)
	fake.AcceptAllCommits()
	s.Apply(`{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: all},
  spec: {providerRef: {name: forge}, eventSources: [{kind: Kustomization, name: "*"}]}}`)
	report := s.createReport("repo", providerName)
	s.awaitStored(report, v1alpha1.Success, v1alpha1.Success)
	s.Eventually(func(c *assert.CollectT) { assert.Len(c, fake.Statuses(s.commit), 3) })

	fake.RateLimitNext(5 * time.Second)
	s.push(rig.Files{"a/x.yaml": sample.ConfigMap("a", "2")})

	s.Eventually(func(c *assert.CollectT) { assert.Len(c, fake.Statuses(s.commit), 3) })
	assert.Equal(t, statusName, fake.History(s.commit)[0].Context)
	refused := slices.DeleteFunc(fake.Calls(), func(call forges.Call) bool { return call.Code < http.StatusBadRequest })
	assert.LessOrEqual(t, len(refused), 2, "each of the two controllers is told once")
}

func TestAStatusOfAFormerTokenIsGivenUpAndNamed(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("a", "1"), "web/b.yaml": sample.Deployment("b", pods.NeverReady)})
	s.app("web")
	fake, stranded := s.FakeForge(providerName, forges.BitbucketCloud), s.commit
	fake.AcceptAllCommits()
	report := s.createReport("repo", providerName)
	s.awaitStored(report, v1alpha1.Pending, v1alpha1.Pending)
	fake.SetUp(forges.Setup{User: "next-token"})

	// The old commit is given up in a pass in which the forge takes another's status.
	s.push(nil, "web/b.yaml")
	s.awaitStored(report, v1alpha1.Success, v1alpha1.Success)
	s.push(rig.Files{"web/a.yaml": sample.ConfigMap("a", "2")})
	s.awaitStored(report, v1alpha1.Success, v1alpha1.Success)

	s.AwaitReady(report)
	assert.Contains(t, report.Status.Conditions[0].Message, "the forge has refused those of "+stranded[:7])
	s.Eventually(func(c *assert.CollectT) { assert.Contains(c, fmt.Sprint(s.Events(report)), "StatusRefused") })
}

func TestOnGitLabAVerdictEndsItsOwnJobOnTheFollowedBranch(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": played})
	s.app("web")
	s.awaitApps()
	fake := s.FakeForge(providerName, forges.GitLab)
	fake.AddCommits(s.commit)
	report := s.createReport("repo", providerName)
	s.awaitStored(report, v1alpha1.Pending, v1alpha1.Pending)

	fake.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: gitea.Branch})
	s.lockstep.Restart()
	s.Reconcile(report)
	s.playPod(true)

	s.awaitStored(report, v1alpha1.Success, v1alpha1.Success)
	assert.Equal(t, []forges.Pipeline{
		{Commit: s.commit, Ref: gitea.Branch, Jobs: map[string]forges.State{statusName: forges.Success}},
		{Commit: s.commit, Ref: gitea.Branch, Jobs: map[string]forges.State{}},
	}, fake.Pipelines(s.commit))
}
