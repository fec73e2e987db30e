package report

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

// A forgeBook is what a forge that is up would show.
type forgeBook map[string]v1alpha1.State

func (b forgeBook) deliver(status *v1alpha1.ReportStatus) {
	for i := range status.Commits {
		if v := &status.Commits[i]; isDue(*v) {
			b[v.Commit], v.Posted = v.State, v.State
		}
	}
}

func discard(v1alpha1.CommitVerdict) bool { return true }

func TestAStormOfCommitsLeavesNonePendingAndTheStatusSmall(t *testing.T) {
	const rounds = 300
	for name, isUp := range map[string]func(int) bool{
		"forge up":   func(int) bool { return true },
		"forge down": func(round int) bool { return round < 30 },
	} {
		t.Run(name, func(t *testing.T) {
			j, book := judge{culprits: map[string]string{}}, forgeBook{}
			j.at(t, "first", healthyAt("web", "first", "0"))
			var last string
			for round := range rounds {
				last = fmt.Sprint("polled-", round)
				take(&j.status, []step{{commit: fmt.Sprint("skipped-", round)}, {commit: last, affected: []string{"web"}}}, nil)
				if j.at(t, last, startingAt("web", last, last)); isUp(round) {
					book.deliver(&j.status)
				}
				trim(&j.status, discard)
				require.LessOrEqual(t, len(j.status.Commits), maxBacklog)
			}

			j.at(t, last, healthyAt("web", last, last))
			book.deliver(&j.status)
			trim(&j.status, discard)

			for round := range rounds - 1 {
				assert.Equal(t, v1alpha1.Success, book[fmt.Sprint("skipped-", round)], round)
				assert.Equal(t, v1alpha1.Superseded, book[fmt.Sprint("polled-", round)], round)
			}
			assert.Equal(t, v1alpha1.Success, book[last])
			assert.Len(t, j.status.Commits, keptCommits+1, "the first is kept for a rollback")
		})
	}
}

func TestARefusedCommitIsRedAndTheNextAnswersForItsChanges(t *testing.T) {
	j := judge{culprits: map[string]string{}}
	j.at(t, "r1", apptest.New("web", apptest.ReadyAt("r1", "one")))
	for i := range 2 * keptCommits {
		noteTip(&j.status, v1alpha1.Refusal{Commit: fmt.Sprint("bad", i), Cause: "no\nsignature"})
		forgeBook{}.deliver(&j.status)
		trim(&j.status, discard)
	}
	assert.Equal(t, "bad19", j.status.Commits[0].Commit)
	assert.Equal(t, "success: Live and healthy: web", j.at(t, "r1", apptest.New("web", apptest.ReadyAt("r1", "one"))))

	take(&j.status, []step{{commit: "bad19", affected: []string{"web"}}, {commit: "large", refusal: "too large"}, {commit: "r2"}}, nil)
	assert.Equal(t, "pending: "+pendingDescription, j.at(t, "r2", startingAt("web", "r2", "two")))
	assert.Equal(t, "failure: Not applied: no; signature", j.of("bad19"))
	assert.Equal(t, "failure: Not applied: too large", j.of("large"))

	noteTip(&j.status, v1alpha1.Refusal{Commit: "dropped", Cause: "no signature"})
	noteTip(&j.status, v1alpha1.Refusal{})
	assert.Equal(t, "r2", j.status.Commits[0].Commit, "the branch is reset")
}
