package forges_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
)

type jobs = map[string]forges.State

var yellow = status{Context: green.Context, State: forges.Pending}

// gitlabScene is a fake GitLab with one commit.
type gitlabScene struct {
	*forges.Forge
	connection

	commit string
}

func newGitLabScene(t *testing.T) gitlabScene {
	t.Helper()
	t.Parallel()
	f, commit := startFake(t, forges.GitLab), randomSHA()
	f.AddCommits(commit)
	return gitlabScene{f, connect(f), commit}
}

// restarted returns a way to the same project of which the client remembers nothing.
func (s gitlabScene) restarted() connection {
	c := s.connection
	c.Address = c.Address[:len(c.Address)-len("acme/retail/shop.git")] + "1"
	return c
}

// shown returns the ref of each of a commit's pipelines, and the state of our status in it.
func (s gitlabScene) shown(commit string) (shown []string) {
	for _, p := range s.Pipelines(commit) {
		shown = append(shown, p.Ref+" "+string(p.Jobs[green.Context]))
	}
	return shown
}

func TestGitLabVerdictEndsThePendingJobInItsOwnPipeline(t *testing.T) {
	s := newGitLabScene(t)
	s.do(t, "Post", args{Commit: s.commit, Status: yellow, Target: target{Branch: "main"}})
	s.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: "main"})
	s.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: "v1.0"})
	s.do(t, "Post", args{Commit: s.commit, Status: green, Target: target{Branch: "main", WasPending: true}})
	assert.Equal(t, []string{"main success", "main ", "v1.0 "}, s.shown(s.commit))
	assert.Len(t, s.Calls(), 2)
}

func TestGitLabPendingJobIsFoundAgainAfterARestart(t *testing.T) {
	s := newGitLabScene(t)
	s.do(t, "Post", args{Commit: s.commit, Status: yellow, Target: target{Branch: "main"}})
	s.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: "main"})
	s.restarted().do(t, "Post", args{Commit: s.commit, Status: green, Target: target{Branch: "main", WasPending: true}})
	assert.Equal(t, []string{"main success", "main "}, s.shown(s.commit))
}

func TestGitLabVerdictInOnePipelineHidesNoOpenJobInAnother(t *testing.T) {
	s := newGitLabScene(t)
	s.do(t, "Post", args{Commit: s.commit, Status: yellow, Target: target{Branch: "main"}})
	s.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: "v1.0"})
	s.restarted().do(t, "Post", args{Commit: s.commit, Status: green})
	assert.Equal(t, []string{"main pending", "v1.0 success"}, s.shown(s.commit))
	s.do(t, "PostUnlessShown", args{Commit: s.commit, Status: green})
	assert.Equal(t, []string{"main success", "v1.0 success"}, s.shown(s.commit))
}

func TestGitLabVerdictOutlastsADeletedPipeline(t *testing.T) {
	s := newGitLabScene(t)
	id := s.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: "main"})
	s.do(t, "Post", args{Commit: s.commit, Status: yellow, Target: target{Branch: "main"}})
	s.DeletePipeline(id)
	s.do(t, "Post", args{Commit: s.commit, Status: green, Target: target{Branch: "main", WasPending: true}})
	assert.Equal(t, []string{"main success"}, s.shown(s.commit))
}

func TestGitLabMergedResultsPipelineHasTheStatusAndTheChecks(t *testing.T) {
	s := newGitLabScene(t)
	const ref = "refs/merge-requests/1/merge"
	number, merge := s.OpenPull(forges.Pull{HeadCommit: s.commit, HeadBranch: "topic"}), randomSHA()
	s.do(t, "Post", args{Commit: s.commit, Status: yellow, Target: target{PullRequest: number}})
	parent := s.StartPipeline(forges.Pipeline{Commit: merge, MergeOf: s.commit, Ref: ref, MergeRequest: number, Jobs: jobs{"build": forges.Success}})
	child := s.StartPipeline(forges.Pipeline{Commit: merge, Parent: parent, Jobs: jobs{"image": forges.Success}})
	s.StartPipeline(forges.Pipeline{Commit: merge, Parent: child, Jobs: jobs{"scan": forges.Failure}})

	s.do(t, "Post", args{Commit: s.commit, Status: status{Context: green.Context, State: forges.Failure}, Target: target{PullRequest: number}})
	assert.Equal(t, ref+" failure", s.shown(merge)[0])
	assert.Equal(t, []string{"a-branch failure"}, s.shown(s.commit))
	checks := s.do(t, "Checks", args{Number: number, Commit: s.commit, Required: []string{"build", "image", "scan"}}).Checks
	assert.Equal(t, jobs{"build": forges.Success, "image": forges.Success, "scan": forges.Failure, green.Context: forges.Failure}, checks)

	next := randomSHA()
	s.UpdatePull(number, func(p *forges.Pull) { p.HeadCommit = next })
	assert.Empty(t, s.do(t, "Checks", args{Number: number, Commit: next, Required: []string{"build"}}).Checks, "that pipeline is the former head's")
	s.do(t, "Post", args{Commit: next, Status: green, Target: target{PullRequest: number}})
	assert.Equal(t, ref+" failure", s.shown(merge)[0])
}

func TestGitLabRefusesAForksCommitForGoodUnlessItsPipelineRunsHere(t *testing.T) {
	s := newGitLabScene(t)
	with := args{Commit: s.commit, Status: green, Target: target{PullRequest: s.OpenPull(forges.Pull{HeadCommit: s.commit, HeadBranch: "main", Fork: true})}}
	assert.True(t, s.try(t, "Post", with).ForGood)
	assert.Empty(t, s.shown(s.commit), "the fork's main is not this project's")

	s.StartPipeline(forges.Pipeline{Commit: s.commit, Ref: "refs/merge-requests/1/head", MergeRequest: 1})
	s.do(t, "Post", with)
	assert.Equal(t, []string{"refs/merge-requests/1/head success"}, s.shown(s.commit))
}
