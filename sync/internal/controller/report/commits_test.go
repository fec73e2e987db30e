package report

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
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

func TestAStormOfCommitsLeavesNonePendingAndTheStatusSmall(t *testing.T) {
	for name, isUp := range map[string]func(int) bool{
		"forge up":   func(int) bool { return true },
		"forge down": func(round int) bool { return round < 30 },
	} {
		t.Run(name, func(t *testing.T) {
			status, book := &v1alpha1.ReportStatus{}, forgeBook{}
			for round := range 500 {
				advance(status, fmt.Sprint("polled-", round), []string{fmt.Sprint("skipped-", round)})
				if passOn(status); isUp(round) {
					book.deliver(status)
				}
				trim(status)
				require.LessOrEqual(t, len(status.Commits), maxBacklog+maxPending)
			}

			status.Commits[0].Set(v1alpha1.Success, "Live")
			passOn(status)
			book.deliver(status)
			trim(status)

			for commit, state := range book {
				assert.NotEqual(t, v1alpha1.Pending, state, commit)
			}
			assert.Equal(t, v1alpha1.Success, book["skipped-499"])
			assert.Equal(t, v1alpha1.Failure, book["polled-0"])
			assert.Len(t, status.Commits, keptCommits)
		})
	}
}
