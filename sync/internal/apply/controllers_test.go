package apply

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func TestWhichFieldsAreLeftToControllers(t *testing.T) {
	const (
		widget, secret, account = "apiVersion: example.com/v1, kind: Widget", "apiVersion: v1, kind: Secret", "apiVersion: v1, kind: ServiceAccount"
		role                    = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole"
	)
	cases := map[string]struct {
		kind, field, inGit, live, manager string
		// comesBackAfter is zero if no repair has been made.
		comesBackAfter time.Duration
		isChanged      bool
		want           LeftReason
	}{
		"a first edit":                    {kind: widget, field: "size", inGit: "1", live: "2", manager: "x"},
		"one that comes back":             {kind: widget, field: "size", inGit: "1", live: "2", manager: "x", comesBackAfter: time.Second, want: putsItBack},
		"one that comes back much later":  {kind: widget, field: "size", inGit: "1", live: "2", manager: "x", comesBackAfter: time.Hour},
		"a person who insists":            {kind: widget, field: "size", inGit: "1", live: "2", manager: "k9s", comesBackAfter: time.Second},
		"an overridden manager":           {kind: widget, field: "size", inGit: "1", live: "2", manager: "portal-v2", comesBackAfter: time.Second},
		"a built-in kind's value":         {kind: secret, field: "type", inGit: "a", live: "b", manager: "x", comesBackAfter: time.Second},
		"a built-in kind's longer list":   {kind: account, field: "imagePullSecrets", inGit: "[{name: a}]", live: "[{name: a}, {name: b}]", manager: "x", comesBackAfter: time.Second, want: putsItBack},
		"more rights in a plain role":     {kind: role, field: "rules", inGit: "[]", live: "[{verbs: [get]}]", manager: "x", comesBackAfter: time.Second},
		"a CA bundle":                     {kind: widget, field: "caBundle", inGit: "YQ==", live: "Yg==", manager: "x", want: injectsCA},
		"a CA bundle set by hand":         {kind: widget, field: "caBundle", inGit: "YQ==", live: "Yg==", manager: "kubectl-edit"},
		"a CA bundle that Git changes":    {kind: widget, field: "caBundle", inGit: "YQ==", live: "Yg==", manager: "x", isChanged: true},
		"a placeholder that Git has anew": {kind: widget, field: "caBundle", inGit: "Cg==", live: "Yg==", manager: "x", isChanged: true, want: injectsCA},
	}
	for name, c := range cases {
		object := func(value string) *unstructured.Unstructured {
			return &unstructured.Unstructured{Object: contentFrom(t, "{"+c.kind+", metadata: {name: a}, "+c.field+": "+value+"}")}
		}
		clock := clocktesting.NewFakePassiveClock(noon)
		a := Applier{Settings: Settings{OverrideManagers: []string{"portal"}}, Client: &cluster.Client{}, Clock: clock, Ledger: Ledger{}, History: History{IsApplied: !c.isChanged}}
		d, err := newDesired(a.Owner, kustomize.Object{Unstructured: object(c.inGit)})
		require.NoError(t, err, name)
		look := func() *step {
			s := newStep(d, false, nil)
			s.live = object(c.live)
			s.live.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: c.manager, Operation: "Update", FieldsV1: metav1.NewFieldsV1(`{"f:` + c.field + `":{}}`)}})
			require.NoError(t, a.leaveToControllers(t.Context(), s), name)
			return s
		}

		s := look()
		if c.comesBackAfter > 0 {
			s.change = Configured
			a.Ledger[s.id] = entry{contests: a.contestsAfter(s)}
			clock.SetTime(noon.Add(c.comesBackAfter))
			s = look()
		}
		var reason LeftReason
		for _, f := range s.left {
			reason = f.Reason
		}
		assert.Equal(t, c.want, reason, name)
		assert.Equal(t, c.want == "", decodeManifest(s.manifest)[c.field] != nil, name)
	}
}
