package gate_test

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

var (
	noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

	green, red, pending = forge.Status{State: forge.Success}, forge.Status{State: forge.Failure}, forge.Status{State: forge.Pending}
	reserved            = forge.Status{State: forge.Success, Description: forge.UnchangedHeadline + " (1 app already broken)"}
	unreadable          = forge.Status{State: "unreadable"}
)

// checks has the check "ci" of each commit.
type checks map[string]forge.Status

// queue has the commits c, b and a.
func (c checks) queue(waiting []v1alpha1.WaitingCommit) gate.Queue {
	return gate.Queue{Commits: []string{"c", "b", "a"}, IsWhole: true, Waiting: waiting, Checks: func(commit string) (map[string]forge.Status, error) {
		if c[commit] == unreadable {
			return nil, io.EOF
		}
		return map[string]forge.Status{"ci": c[commit]}, nil
	}}
}

func TestTheNewestCommitThatPassesIsAdmitted(t *testing.T) {
	type spec = v1alpha1.GateSpec
	ci := spec{RequiredChecks: []string{"ci"}}
	frozen := []v1alpha1.Window{window(v1alpha1.Deny, "0 11 * * *", 2*time.Hour, "")}
	for name, c := range map[string]struct {
		spec            spec
		checks          checks
		admitted, waits string
	}{
		"no rules":                    {spec{}, nil, "c", ""},
		"over a red one":              {ci, checks{"c": green, "b": red}, "c", ""},
		"one before the tip":          {ci, checks{"c": pending, "b": green, "a": green}, "b", "ci, which is pending"},
		"no status":                   {ci, nil, "", "ci, which is not posted yet"},
		"superseded":                  {ci, checks{"c": {State: forge.Superseded}}, "", "ci, which is superseded"},
		"green on top of a red one":   {ci, checks{"c": reserved, "b": red, "a": green}, "a", "ci on the earlier b, where it has failed"},
		"on top of one that is open":  {ci, checks{"c": reserved, "b": reserved, "a": pending}, "", "ci on the earlier a, where it is pending"},
		"on top of green ones":        {ci, checks{"c": reserved, "b": green, "a": reserved}, "c", ""},
		"the forge fails":             {ci, checks{"c": unreadable, "b": green}, "", "the forge, which cannot be asked"},
		"it fails for an earlier one": {ci, checks{"c": reserved, "b": unreadable, "a": green}, "", "the forge, which cannot be asked"},
		"manual":                      {spec{Manual: true, RequiredChecks: []string{"ci"}}, checks{"c": green}, "", "`lockstep promote`"},
		"suspended":                   {spec{Suspend: true}, nil, "", "the Gate to be resumed"},
		"frozen":                      {spec{Windows: frozen}, nil, "", "an open window, until 2027-01-04 13:00 UTC"},
		"an invalid window":           {spec{Windows: []v1alpha1.Window{{}}}, nil, "", "the Gate's windows to be mended"},
		"a soak with no checks":       {spec{Soak: metav1.Duration{Duration: time.Hour}}, nil, "", "the soak to end, until 2027-01-04 13:00 UTC"},
	} {
		t.Run(name, func(t *testing.T) {
			choice := gate.Choose(c.spec, c.checks.queue(nil), noon)
			assert.Equal(t, c.admitted, choice.Admitted)
			if assert.Len(t, choice.Waiting, map[string]int{"c": 0, "b": 1, "a": 2, "": 3}[c.admitted]) && c.waits != "" {
				assert.Equal(t, "Waiting for "+c.waits, gate.DescribeWait(choice.Waiting[0]))
			}
		})
	}

	afterForcePush := checks{"c": reserved, "b": green, "a": green}.queue(nil)
	afterForcePush.IsWhole = false
	assert.Equal(t, "b", gate.Choose(ci, afterForcePush, noon).Admitted)
}

func TestASoakStartsOverUnlessTheChecksHaveStayedGreen(t *testing.T) {
	spec := v1alpha1.GateSpec{RequiredChecks: []string{"ci"}, Soak: metav1.Duration{Duration: time.Hour}}
	reposted := forge.Status{State: forge.Success, ID: 2}
	for name, c := range map[string]struct {
		halfway, last forge.Status
		admitted      string
	}{
		"green throughout":      {green, green, "c"},
		"the forge was away":    {unreadable, green, "c"},
		"green only since":      {red, green, ""},
		"red between two looks": {green, reposted, ""},
		"no longer green":       {green, red, ""},
	} {
		var choice gate.Choice
		for i, status := range []forge.Status{green, c.halfway, c.last} {
			assert.Empty(t, choice.Admitted, name)
			choice = gate.Choose(spec, checks{"c": status}.queue(choice.Waiting), noon.Add(time.Duration(i)*30*time.Minute))
		}
		assert.Equal(t, c.admitted, choice.Admitted, name)
	}
}
