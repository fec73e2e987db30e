package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

// verdictsOf gives the commits 0, 1 and so on, newest first, each as a word describes it.
func verdictsOf(words string) (all []v1alpha1.CommitVerdict) {
	for i, word := range strings.Fields(words) {
		v := v1alpha1.CommitVerdict{
			Verdict: v1alpha1.Verdict{Commit: fmt.Sprint(i), State: v1alpha1.Success}, DecidedAt: metav1.NewMicroTime(noon),
			Ahead: word == "ahead", Undone: word == "undone", Restored: word == "restored", NotApplied: word == "refused",
		}
		switch word {
		case "harmful", "replaced", "old", "held", "restored", "relapsed", "hotfixed", "bystander":
			v.State, v.Outcomes = v1alpha1.Failure, []v1alpha1.Outcome{{State: v1alpha1.Failure, Change: "2 configured", Held: word == "held"}}
		case "typo", "refused":
			v.State, v.Outcomes = v1alpha1.Failure, []v1alpha1.Outcome{{State: v1alpha1.Failure}}
		case "pending":
			v.State = v1alpha1.Pending
		case "broken":
			v.BrokenApps = 1
		}
		switch word {
		case "replaced":
			v.SupersededBy = "0"
		case "old":
			v.DecidedAt.Time = noon.Add(-time.Hour)
		case "relapsed":
			v.GreenAt, v.Outcomes[0].WrittenAt = v.DecidedAt, metav1.NewMicroTime(noon.Add(-time.Second))
		case "hotfixed":
			v.GreenAt, v.Outcomes[0].WrittenAt = v.DecidedAt, metav1.NewMicroTime(noon.Add(time.Hour))
		case "bystander":
			v.GreenAt, v.Outcomes = v.DecidedAt, []v1alpha1.Outcome{{State: v1alpha1.Failure}, {State: v1alpha1.Success, WrittenAt: v.DecidedAt}}
		case "restored":
			v.GreenAt = v.DecidedAt
		}
		all = append(all, v)
	}
	return all
}

func TestWhereARollbackGoes(t *testing.T) {
	for words, want := range map[string]struct{ byItself, byHand string }{
		"harmful green green":          {"1", "1"},
		"green green":                  {"", "1"},
		"typo green":                   {"", "1"},
		"held green":                   {"", "1"},
		"broken harmful green":         {"2", "2"},
		"pending harmful ahead green":  {"3", "3"},
		"pending replaced green":       {"", "2"},
		"harmful broken typo green":    {"1", "3"},
		"harmful broken typo":          {"1", "1"},
		"harmful refused undone green": {"3", "3"},
		"harmful restored harmful":     {"1", "1"},
		"broken old green":             {"", "2"},
		"relapsed green":               {"1", "1"},
		"hotfixed green":               {"", "1"},
		"bystander green":              {"", "1"},
		"green restored green":         {"", "1"},
		"harmful typo":                 {"", ""},
	} {
		report := v1alpha1.ReportStatus{Commits: verdictsOf(words)}
		status := v1alpha1.GateStatus{Admitted: v1alpha1.Admission{Commit: "0"}, RollbackSince: metav1.NewMicroTime(noon)}
		_, to := gate.DueRollback(&status, &report)
		assert.Equal(t, want.byItself, to, words)
		if last := gate.LastHealthy(report.Commits, "0"); last != nil || want.byHand != "" {
			assert.Equal(t, want.byHand, last.Commit, words)
			assert.Contains(t, gate.Fallbacks(report.Commits), last.Commit, words)
		}
	}
}

func TestARollbackIsNeverRolledBack(t *testing.T) {
	report := v1alpha1.ReportStatus{Commits: verdictsOf("harmful green")}
	culprit, _ := gate.DueRollback(&v1alpha1.GateStatus{Admitted: v1alpha1.Admission{Commit: "0", Reason: v1alpha1.RolledBack}}, &report)
	assert.Empty(t, culprit)
}

func TestWhichCommitsARollbackBlames(t *testing.T) {
	for words, want := range map[string]string{
		"green green green":    "0! 1",
		"broken harmful green": "0 1!",
		"typo refused green":   "0!",
		"":                     "0!",
	} {
		status := v1alpha1.GateStatus{Admitted: v1alpha1.Admission{Commit: "0"}}
		gate.RollBack(&status, verdictsOf(words), "2", "ops", noon)
		var undone []string
		for _, u := range status.Undone {
			undone = append(undone, u.Commit+map[bool]string{true: "!"}[u.AtFault])
		}
		assert.Equal(t, want, strings.Join(undone, " "), words)
		assert.Equal(t, "0 was rolled back to 2 by ops", gate.DescribeAdmission(status.Overrides[0]))

		gate.Admit(&status, "0", v1alpha1.Promoted, "ops", noon)
		assert.False(t, gate.IsUndone(&status, "0"))
	}
}

func TestARollbackBarsOnlyTheCommitsThatContainACulprit(t *testing.T) {
	status := v1alpha1.GateStatus{Admitted: v1alpha1.Admission{Commit: "0"}}
	gate.RollBack(&status, verdictsOf("broken harmful green green"), "3", "", noon)
	for commit, want := range map[string]bool{"0": true, "1": true, "2": false, "3": false} {
		assert.Equal(t, want, gate.IsBarred(&status, commit), commit)
	}
}
