package report_test

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// twoApps begins with the healthy apps web and db.
func twoApps(t *testing.T, flags ...string) *scene {
	t.Helper()
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "db/a.yaml": sample.ConfigMap("db", "0")}, flags...)
	s.app("web")
	s.app("db")
	s.reportToGitea(gitea.Success)
	return s
}

// awaitSuperseded waits for what Gitea shows of such a commit, which has never been green or red.
func (s *scene) awaitSuperseded(commit, by string) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		assert.Equal(c, "Superseded by "+by[:7]+" before it was seen healthy", s.Repo().Statuses(commit)[statusName].Description)
	})
	s.assertVerdicts(commit)
}

func TestARevertedRolloutIsNeitherGreenNorRed(t *testing.T) {
	s := twoApps(t)
	first, firstSays := s.commit, s.await(s.commit, gitea.Success)
	rollout := s.push(rig.Files{"web/b.yaml": sample.Deployment("b", pods.NeverReady)})
	s.AwaitExists(s.Object("apps/v1", "Deployment", "b"))
	revert := s.push(nil, "web/b.yaml")

	s.await(revert, gitea.Success)
	s.awaitSuperseded(rollout, revert)
	waited := s.Run("wait", "-n", s.Namespace, "--commit", rollout)
	assert.Equal(t, 2, waited.ExitCode)
	assert.Contains(t, waited.Stderr, "is superseded")

	// A rewritten branch gets a verdict, and leaves the others alone.
	s.Repo().Git("reset", "--hard", first)
	s.Repo().Git("push", "--force", "origin", "main")
	s.await(s.push(rig.Files{"web/a.yaml": broken}), gitea.Failure)
	assert.Equal(t, firstSays, s.await(first, gitea.Success))

	// A commit that is amended, and keeps its typo, is at fault again.
	s.Repo().Git("reset", "--soft", first)
	s.Repo().Git("commit", "--message=Say it in other words")
	s.Repo().Git("push", "--force", "origin", "main")
	s.Repo().Poll()
	assert.Contains(t, s.await(s.Repo().Git("rev-parse", "HEAD"), gitea.Failure), "web: web/a.yaml:")
}

func TestACommitIsGreenAlthoughALaterOneHasBrokenAnotherApp(t *testing.T) {
	s := twoApps(t)
	slow := s.push(rig.Files{"web/b.yaml": played})
	s.await(slow, gitea.Pending)
	typo := s.push(rig.Files{"db/a.yaml": broken})
	s.await(typo, gitea.Failure)
	s.lockstep.Restart()

	s.playPod(true)
	assert.Contains(t, s.await(slow, gitea.Success), "Live and healthy: web")
	s.assertVerdicts(slow, gitea.Success)
	s.assertVerdicts(typo, gitea.Failure)
}

func TestTheCommitsOfOnePushAreJudgedOneByOne(t *testing.T) {
	s := twoApps(t)
	commits := s.Repo().PushEach(
		rig.Files{"web/a.yaml": broken},
		rig.Files{"web/a.yaml": sample.ConfigMap("web", "1")},
		rig.Files{"db/a.yaml": broken},
		rig.Files{"web/a.yaml": "# Only a remark.\n" + sample.ConfigMap("web", "1")},
	)
	s.Repo().Poll()

	s.awaitSuperseded(commits[0], commits[1])
	assert.Contains(t, s.await(commits[1], gitea.Success), "Live and healthy (an earlier commit was not green): web")
	assert.Contains(t, s.await(commits[2], gitea.Failure), "db: db/a.yaml:")
	assert.Equal(t, "Nothing changed in this cluster (1 app already broken)", s.await(commits[3], gitea.Success))

	// After `git pull`, the first parents lead past what was applied.
	s.Repo().Git("reset", "--hard", commits[1])
	require.NoError(t, s.Repo().Gitea().Write(rig.Files{"web/b.yaml": sample.ConfigMap("b", "1")}))
	s.Repo().Git("add", "--all")
	s.Repo().Git("commit", "--message=Add an object")
	local := s.Repo().Git("rev-parse", "HEAD")
	s.Repo().Git("pull", "--no-rebase", "--no-edit", "origin", "main")
	s.Repo().Git("push", "origin", "main")
	s.Repo().Poll()
	assert.Regexp(t, "^Live and healthy.*: web", s.await(local, gitea.Success))
}

func TestACommitThatDeletesAnObjectWaitsForTheAppThatStillHasIt(t *testing.T) {
	s := twoApps(t)
	s.await(s.push(rig.Files{"web/b.yaml": sample.ConfigMap("b", "0")}), gitea.Success)
	kept := &corev1.ConfigMap{ObjectMeta: s.Meta("b")}
	s.Edit(kept, func() { kept.Finalizers = []string{"example.com/keep"} })
	s.Repo().Push(rig.Files{"db/b.yaml": sample.ConfigMap("b", "0")}, "web/b.yaml")
	edit := s.Repo().Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "edited")})
	deletion := s.push(nil, "db/b.yaml")
	s.Eventually(func(c *assert.CollectT) {
		assert.NoError(c, s.Client.Get(t.Context(), client.ObjectKeyFromObject(kept), kept))
		assert.NotNil(c, kept.DeletionTimestamp)
	})
	s.await(s.push(rig.Files{"README.md": "later"}), gitea.Success)
	s.assertVerdicts(deletion)

	s.Edit(kept, func() { kept.Finalizers = nil })
	assert.Regexp(t, "^Live and healthy.*: db, web", s.await(deletion, gitea.Success))
	s.await(edit, gitea.Success) // To wait for an app is not to replace its change.
}

func TestASkippedChangeToAnAppThatNeverCameIsNotGreen(t *testing.T) {
	s := twoApps(t)
	blocker := s.App(source, "blocker", func(s *spec) { s.Suspend = true })
	s.Repo().Push(rig.Files{"parent/a.yaml": sample.ConfigMap("parent", "0")})
	s.Repo().Poll()
	parent := s.app("parent")
	s.Edit(parent, func() { dependsOn(blocker.Name)(&parent.Spec) })

	// The parent renders the child, and waits with applying it.
	const child = `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: child},
spec: {path: ./child, interval: 10m, prune: true, targetNamespace: %s, sourceRef: {kind: GitRepository, name: %s}}}`
	added := s.push(rig.Files{"parent/child.yaml": fmt.Sprintf(child, s.Namespace, source), "child/a.yaml": sample.ConfigMap("child", "0")})
	s.AwaitObject(parent, "to have seen the commit", func() bool { return parent.Status.LastAttemptedRevision == rig.Revision(added) })
	// It is pending only until the Report finds that the dependency will not come.
	s.Eventually(func(c *assert.CollectT) { assert.Contains(c, s.Repo().Statuses(added), statusName) })
	skipped := s.Repo().Push(rig.Files{"child/a.yaml": sample.ConfigMap("child", "1")})
	replaced := s.push(rig.Files{"child/a.yaml": sample.ConfigMap("child", "2")})

	s.awaitSuperseded(skipped, replaced)
}

func TestEveryCommitOfABurstGetsItsDue(t *testing.T) {
	const count, perPush = 300, 30
	s := twoApps(t)
	var commits []string
	for len(commits) < count {
		var changes []rig.Files
		for i := range perPush {
			// Every third commit changes web, and the others nothing.
			if n := fmt.Sprint(len(commits) + i + 1); i%3 == 0 {
				changes = append(changes, rig.Files{"web/a.yaml": sample.ConfigMap("web", n)})
			} else {
				changes = append(changes, rig.Files{"README.md": n})
			}
		}
		commits = append(commits, s.Repo().PushEach(changes...)...)
		if s.Repo().Poll(); len(commits) == count/2 {
			s.lockstep.Restart()
		}
	}

	for i, commit := range commits {
		switch {
		case i%3 != 0, i == count-3:
			s.await(commit, gitea.Success)
		case i%perPush != perPush-3:
			s.awaitSuperseded(commit, commits[i+3])
		default: // It was the last of its push, and may have been healthy before the next came.
			s.Eventually(func(c *assert.CollectT) {
				assert.Regexp(c, "^(Superseded|Live and healthy.*: web)", s.Repo().Statuses(commit)[statusName].Description)
			})
		}
	}

	// These verdicts have left the Report for CommitRecords.
	s.AwaitObject(s.report, "to have dropped them", func() bool { return s.report.Status.Archived > count/2 && len(s.report.Status.Commits) < perPush })
	assert.Contains(t, s.command(2, "wait", "--commit", commits[0]), "superseded")
	assert.Contains(t, s.command(0, "wait", "--commit", commits[1][:9]), "Nothing changed")
}

func TestAChangeToASuspendedAppIsPendingUntilItIsResumed(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "db/a.yaml": sample.ConfigMap("db", "0")})
	web := s.app("web")
	s.app("db")
	s.reportToGitea(gitea.Success)
	s.Edit(web, func() { web.Spec.Suspend = true })
	s.AwaitCondition(web, v1alpha1.SuspendedCondition, "True", v1alpha1.SuspendedByHandReason)
	green, posts := s.commit, len(s.Repo().StatusHistory(s.commit))

	change := s.push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "1")})
	s.awaitStatusSaying(change, statusName, "Waiting for web: it is suspended by test at ")
	assert.Contains(t, s.await(s.push(rig.Files{"db/a.yaml": sample.ConfigMap("db", "1")}), gitea.Success), "(1 app suspended): db")
	s.assertVerdicts(change)
	assert.Len(t, s.Repo().StatusHistory(green), posts, "a suspension is no news of a green commit")

	s.Edit(web, func() { web.Spec.Suspend = false })
	assert.Equal(t, "Live and healthy: web: ConfigMap/"+s.Namespace+"/web configured", s.await(change, gitea.Success))
}

func TestACommitThatResumesAnAppIsJudgedByTheChangeThatItLetsOut(t *testing.T) {
	s := prepare(t)
	declaring := func(more ...string) rig.Files {
		return rig.Files{"root/web.yaml": sample.App(s.Namespace, source, "web", more...)}
	}
	first := declaring()
	first["web/a.yaml"] = sample.ConfigMap("web", "0")
	s.begin(first)
	s.app("root")
	s.reportToGitea(gitea.Success)
	s.await(s.push(declaring("suspend: true")), gitea.Success)

	change := s.push(rig.Files{"web/b.yaml": broken})
	s.awaitStatusSaying(change, statusName, "Waiting for web: it is suspended in Git")
	resuming := s.push(declaring())
	assert.Contains(t, s.await(resuming, gitea.Failure), "web: web/b.yaml:")
	assert.Contains(t, s.await(change, gitea.Failure), "web: web/b.yaml:")
	s.assertVerdicts(resuming, gitea.Failure)
}

func TestASecondSourceOfTheBranchCountsUntilItHasItsOwnReport(t *testing.T) {
	s := prepare(t)
	s.begin(rig.Files{"web/a.yaml": sample.ConfigMap("web", "0"), "db/a.yaml": sample.ConfigMap("db", "0")})
	s.app("web")
	s.AwaitReady(s.Repo().GitRepository("twin"))
	s.App("twin", "db")
	s.reportToGitea(gitea.Success)

	// Only the first source hears of the push.
	typo := s.Repo().Push(rig.Files{"db/a.yaml": broken})
	s.Reconcile(&sourcev1.GitRepository{ObjectMeta: s.Meta(source)})
	assert.Contains(t, s.await(typo, gitea.Failure), "db: db/a.yaml:")
	s.assertVerdicts(typo, gitea.Failure)

	s.Create(&v1alpha1.Report{ObjectMeta: s.Meta("twin"), Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: "twin"}, ProviderRef: v1alpha1.ProviderRef{Name: providerName},
	}}})
	s.Repo().AwaitStatus(typo, statusName+"/"+s.Namespace+"/twin", gitea.Failure)
	s.await(typo, gitea.Success)
}

func TestACommitThatTheSourceRefusesIsRed(t *testing.T) {
	s := twoApps(t, "--max-blob-size=100Ki")
	large := s.push(rig.Files{"web/large.txt": strings.Repeat("x", 200<<10)})
	assert.Regexp(t, "^Not applied: .*--max-", s.await(large, gitea.Failure))
	assert.Equal(t, 2, s.Run("wait", "-n", s.Namespace, "--commit", large).ExitCode)
	s.await(s.push(nil, "web/large.txt"), gitea.Success)

	key, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	public, err := ssh.NewPublicKey(key)
	require.NoError(t, err)
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("keys"), Data: map[string][]byte{"a.sshpub": ssh.MarshalAuthorizedKey(public)}})
	repository := &sourcev1.GitRepository{ObjectMeta: s.Meta(source)}
	s.Edit(repository, func() {
		repository.Spec.Verification = &sourcev1.GitRepositoryVerification{SecretRef: meta.LocalObjectReference{Name: "keys"}}
	})
	s.AwaitNotReady(repository, "InvalidCommitSignature")
	unsigned := s.push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "1")})
	assert.Contains(t, s.await(unsigned, gitea.Failure), "Not applied: signature verification of commit")
	s.assertVerdicts(large, gitea.Failure)
}
