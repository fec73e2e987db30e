package forges_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// onFakes is for what Gitea does not have. The test gets a caller of each priority.
func onFakes(t *testing.T, kinds []forges.Kind, test func(t *testing.T, f *forges.Forge, verdict, routine connection)) {
	t.Helper()
	onEach(t, kinds, func(t *testing.T, s stage) {
		f, routine := s.world.(fakeWorld).Forge, s.connection
		f.AcceptAllCommits()
		routine.Routine = true
		test(t, f, s.connection, routine)
	})
}

var greenCommit = args{Commit: randomSHA(), Status: green}

func TestNoRequestIsSentDuringALimit(t *testing.T) {
	onFakes(t, forges.Kinds, func(t *testing.T, f *forges.Forge, verdict, routine connection) {
		verdict.do(t, "Statuses", greenCommit)
		until, before := f.RateLimit(10*time.Minute), len(f.Calls())
		if f.Kind == forges.BitbucketCloud {
			until = time.Now().Add(time.Minute)
		}
		first := verdict.try(t, "Post", greenCommit)
		assert.WithinRange(t, first.RetryAt, until, until.Add(30*time.Second))
		for _, caller := range []connection{verdict, routine} {
			next := caller.try(t, "Post", greenCommit)
			assert.Equal(t, first.Error, next.Error)
			assert.False(t, next.RetryAt.Before(until), next.RetryAt)
		}
		assert.Len(t, f.Calls(), before+1)
	})
}

func TestTheLastOfTheAllowanceIsForVerdicts(t *testing.T) {
	warning := []forges.Kind{forges.GitHub, forges.GitHubApp, forges.GitLab, forges.BitbucketCloud, forges.AzureDevOps}
	onFakes(t, warning, func(t *testing.T, f *forges.Forge, verdict, routine connection) {
		routine.do(t, "Statuses", greenCommit)
		f.RunLow(10 * time.Minute)
		routine.do(t, "Statuses", greenCommit)
		before := len(f.Calls())
		assert.True(t, routine.try(t, "Post", greenCommit).RetryAt.After(time.Now()))
		assert.Len(t, f.Calls(), before)
		verdict.do(t, "Post", greenCommit)
	})
}

// It is not parallel, because the burst must fit in one minute.
func TestABurstOfAppsStatusesIsPacedOnGitHubAloneAndHoldsUpNoOther(t *testing.T) {
	for kind, paced := range map[forges.Kind]bool{forges.GitHub: true, forges.GitLab: false} {
		f := startFake(t, kind)
		f.AcceptAllCommits()
		verdict, routine, bulk := connect(f), connect(f), connect(f)
		routine.Routine, bulk.Bulk = true, true
		for range 60 {
			bulk.do(t, "Post", greenCommit)
		}
		assert.Equal(t, paced, bulk.try(t, "Post", greenCommit).RetryAt.After(time.Now()), kind)
		verdict.do(t, "Post", greenCommit)
		routine.do(t, "Post", greenCommit)
	}
}

func TestAzureTakesVerdictsWhenItOnlyDelaysThem(t *testing.T) {
	onFakes(t, []forges.Kind{forges.AzureDevOps}, func(t *testing.T, f *forges.Forge, verdict, _ connection) {
		f.SetUp(forges.Setup{Throttled: true})
		verdict.do(t, "Post", args{Commit: greenCommit.Commit, Status: yellow})
		verdict.do(t, "Post", greenCommit)
		assert.Len(t, f.History(greenCommit.Commit), 2)
	})
}

// It is not parallel, because the verdict keeps its turn for ten seconds only.
func TestTheVerdictGoesFirstAfterALimit(t *testing.T) {
	f := startFake(t, forges.GitLab)
	f.AcceptAllCommits()
	verdict, routine := connect(f), connect(f)
	routine.Routine = true
	r, perApp := rig.New(t), args{Commit: greenCommit.Commit, Status: status{Context: "app", State: forges.Success}}
	f.RateLimitNext(time.Second)
	assert.NotZero(t, verdict.try(t, "Post", greenCommit).RetryAt)
	// The routine caller always asks first, and pays no heed to the time that it is given.
	owed := true
	r.Await("the routine post", func() error {
		if a := routine.try(t, "Post", perApp); a.Error == "" {
			return nil
		}
		owed = owed && verdict.try(t, "Post", greenCommit).Error != ""
		return errors.New("it is held up")
	})
	assert.Equal(t, []status{green, perApp.Status}, f.History(greenCommit.Commit))
}
