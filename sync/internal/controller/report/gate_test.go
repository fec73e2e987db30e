package report

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

func gateAt(admitted string, waiting ...string) *v1alpha1.Gate {
	g := &v1alpha1.Gate{Status: v1alpha1.GateStatus{Admitted: v1alpha1.Admission{Commit: admitted}}}
	for _, commit := range waiting {
		g.Status.Waiting = append(g.Status.Waiting, v1alpha1.WaitingCommit{Commit: commit, For: "ci"})
	}
	return g
}

func TestACommitAtAGateIsPendingUntilItIsAdmittedOrGone(t *testing.T) {
	const waits = "pending: Waiting for ci"
	j := judge{culprits: map[string]string{}}
	j.at(t, "a", healthyAt("web", "a", "0"))
	noteGate(&j.status, gateAt("a", "d", "c", "b"), false)
	j.at(t, "a", healthyAt("web", "a", "0"))
	supersedeUnawaited(&j.status)
	assert.Equal(t, []string{waits, waits, waits}, []string{j.of("b"), j.of("c"), j.of("d")})

	noteGate(&j.status, gateAt("c", "d"), false)
	assert.Equal(t, waits, j.of("b"), "the source has yet to follow")
	take(&j.status, []step{changing("b"), changing("c", "web")}, nil)
	j.at(t, "c", healthyAt("web", "c", "1"))
	noteGate(&j.status, gateAt("c", "d"), true)
	assert.Equal(t, []string{"success: Nothing changed in this cluster", "success: Live and healthy: web", waits}, []string{j.of("b"), j.of("c"), j.of("d")})

	noteGate(&j.status, gateAt("c", "amended"), false)
	assert.Equal(t, "superseded: Superseded before it was admitted", j.of("d"))
	noteTip(&j.status, v1alpha1.Refusal{Commit: "amended", Cause: "unsigned"})
	noteGate(&j.status, gateAt("amended"), false)
	assert.Equal(t, "failure: Not applied: unsigned", j.of("amended"))
}

func TestACommitThatIsRolledBackStaysRedAndTaintsTheNext(t *testing.T) {
	j, g := judge{culprits: map[string]string{}}, gateAt("b")
	j.at(t, "a", healthyAt("web", "a", "0"))
	j.at(t, "b", failingAt("web", "b", "1"))
	gate.RollBack(&g.Status, j.status.Commits, "a", "", noon)
	for range 2 {
		j.at(t, "a", healthyAt("web", "a", "0"))
		noteGate(&j.status, g, false)
		assert.Equal(t, "failure: Rolled back to a: web: crashes", j.of("b"))
	}

	// The first of these still has what broke the app.
	take(&j.status, []step{changing("c"), changing("d", "web")}, nil)
	j.at(t, "d", healthyAt("web", "d", "2"))
	assert.True(t, forge.HasReservation(j.status.Commits[1].Description))
	assert.False(t, forge.HasReservation(j.status.Commits[0].Description))
}

func TestTheLastHealthyCommitOutlastsManyOthers(t *testing.T) {
	j, archived := judge{culprits: map[string]string{}}, []string{}
	j.at(t, "good", healthyAt("web", "good", "0"))
	for i := range 3 * keptCommits {
		j.at(t, fmt.Sprint(i), failingAt("web", fmt.Sprint(i), "1"))
		noteGate(&j.status, gateAt(fmt.Sprint(i), "waits"), true)
		forgeBook{}.deliver(&j.status)
		trim(&j.status, func(v v1alpha1.CommitVerdict) bool {
			archived = append(archived, v.Commit)
			return true
		})
	}
	assert.Equal(t, "good", gate.LastHealthy(j.status.Commits, "29").Commit)
	assert.Len(t, j.status.Commits, keptCommits+3)
	assert.Equal(t, []string{"1", "2"}, archived[:2])
	assert.Len(t, archived, 2*keptCommits-1)
}

func TestTheTimelineKeepsAFailureThatIsOver(t *testing.T) {
	for name, digest := range map[string]string{"the commit changed the app": "1", "it did not": "0"} {
		j := judge{culprits: map[string]string{}}
		j.at(t, "a", healthyAt("web", "a", "0"))
		j.at(t, "b", healthyAt("web", "b", digest))
		j.at(t, "b", failingAt("web", "b", digest))
		assert.Contains(t, j.at(t, "b", healthyAt("web", "b", digest)), "success")
		var earlier []string
		for _, o := range j.status.Current().Earlier {
			earlier = append(earlier, string(o.State)+" "+o.Cause)
		}
		assert.ElementsMatch(t, []string{"success ", "failure crashes"}, earlier, name)
	}
}
