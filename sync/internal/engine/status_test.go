package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

var (
	web     = cluster.Ref{GVK: schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, Namespace: "shop", Name: "web"}
	passing = judgement{status: metav1.ConditionTrue, message: "Health check passed"}
)

// applied is the result of a render whose objects are all applied and healthy.
func applied(revision, digest string) result {
	return result{
		outcome: outcome{phase: succeeded, reason: meta.ReconciliationSucceededReason, message: "Applied revision: " + revision}, revision: revision,
		render: rendering{digest: digest}, inventory: cluster.Inventory{}.With(web), apply: applying{attempted: true},
		prune: pruning{isDecided: true}, health: assessment{awaited: passing, all: passing, own: passing},
	}
}

func blockedBy(b decide.Blocker, r result) result {
	b.Deletions = []decide.Deletion{{Ref: web}}
	r.prune.blocker, r.prune.baseline, r.prune.hide = &b, v1alpha1.Baseline{Objects: 12, Revision: "r1"}, func(text string) string { return text }
	return r
}

// store returns an app after a result, as the next reconciliation finds it.
func store(t *testing.T, a *app.App, r result, now time.Time) *app.App {
	t.Helper()
	checkpoint, err := v1alpha1.ReadCheckpoint(a.Status.Conditions)
	require.NoError(t, err)
	j := job{app: a, started: now, checkpoint: checkpoint, baseline: ptr.Deref(checkpoint.Baseline, v1alpha1.Baseline{Objects: 12, Revision: "r1"})}
	next := *a
	next.Status = nextStatus(a, j, r, now)
	return &next
}

func TestAStatusSaysWhatItsResultSaidAndHoldsStill(t *testing.T) {
	held := blockedBy(decide.Blocker{Action: decide.Hold, Reason: decide.EmptyRender, Why: "it renders nothing", Set: "abc"}, applied("r2", "two"))
	unhealthy, withBrokenChild := applied("r2", "two"), applied("r2", "two")
	broken := judgement{status: metav1.ConditionFalse, message: "timeout", causes: "Deployment/shop/web: crashes"}
	unhealthy.health.all, unhealthy.health.own, withBrokenChild.health.all = broken, broken, broken
	cases := map[string]struct {
		result     result
		phase      app.Phase
		conditions string
	}{
		"healthy":           {applied("r2", "two"), app.Healthy, "Healthy Ready"},
		"unhealthy":         {unhealthy, app.Failed, "Checkpoint Healthy Ready"},
		"a child is broken": {withBrokenChild, app.Healthy, "Checkpoint Healthy Ready"},
		"held":              {held, app.Held, "Checkpoint Healthy PruneHeld Ready"},
		"its prune waits": {
			blockedBy(decide.Blocker{Action: decide.Wait, Reason: decide.AwaitingDeletion}, applied("r2", "two")), app.Progressing, "Checkpoint Healthy PrunePending Ready",
		},
		"cannot be built": {
			result{outcome: failure(meta.BuildFailedReason, errors.New("typo")), revision: "r2", render: rendering{digest: "two"}},
			app.Failed, "Checkpoint Healthy Ready Reconciling",
		},
		"half applied, with objects to prune": {
			result{outcome: progress(applyingMessage, time.Time{}), revision: "r2", render: rendering{digest: "two"}, prune: pruning{isDue: true}},
			app.Progressing, "Checkpoint Healthy PrunePending Ready Reconciling",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			a := store(t, store(t, apptest.New("a"), applied("r1", "one"), noon), c.result, noon)
			state, conditions := app.StateOf(a, app.AsLockstep, noon), sets.New[string]()
			for _, condition := range a.Status.Conditions {
				conditions.Insert(condition.Type)
			}
			assert.Equal(t, c.conditions, strings.Join(sets.List(conditions), " "))
			assert.Equal(t, c.phase, state.Phase)
			assert.Equal(t, "r2", state.Revision)
			assert.Contains(t, state.Fingerprint, a.Fingerprint("two"))

			again := store(t, a, c.result, noon.Add(time.Hour))
			assert.Equal(t, a.Status, again.Status, "the same result is no news")
			assert.Empty(t, eventsOfStatus(a, again, c.result))
			assert.Len(t, store(t, a, applied("r3", "three"), noon).Status.Conditions, 2, "a healthy app keeps nothing")
		})
	}
}

func TestAHoldKeepsItsBaselineAndSetWhileNothingIsDecided(t *testing.T) {
	hold := decide.Blocker{Action: decide.Hold, Reason: decide.EmptyRender, Why: "it renders nothing", Set: "abc"}
	held := store(t, apptest.New("a"), blockedBy(hold, applied("r2", "two")), noon)
	assert.Equal(t, "Held 1 deletion, as it renders nothing. Approve with the trailer `Lockstep-Prune: allow` or `lockstep approve -n ns a`.\n"+
		"Deployment/shop/web\nIt had 12 objects at revision r1. Set abc.", held.Condition(v1alpha1.PruneHeldCondition).Message)

	reading := decide.Blocker{Action: decide.Wait, Reason: decide.AwaitingTrailers, Brief: true}
	assert.Equal(t, held.Status, store(t, held, blockedBy(reading, applied("r2", "two")), noon).Status, "a restart writes nothing")
	behind := blockedBy(reading, applied("r2", "two"))
	behind.staysBehind = true
	for _, r := range []result{blockedBy(reading, applied("r3", "two")), behind, {outcome: failure(meta.BuildFailedReason, errors.New("typo")), revision: "r3"}} {
		next := store(t, held, r, noon)
		checkpoint, err := v1alpha1.ReadCheckpoint(next.Status.Conditions)
		require.NoError(t, err)
		assert.Equal(t, "abc", checkpoint.HeldSet)
		assert.Equal(t, &v1alpha1.Baseline{Objects: 12, Revision: "r1"}, checkpoint.Baseline)
		assert.NotEqual(t, app.Held, app.StateOf(next, app.AsLockstep, noon).Phase, "that commit may have the trailer")
	}
}

func TestOnlyAnotherControllersStatusSupersedesLockstepsConditions(t *testing.T) {
	clashing := applied("r1", "one")
	clashing.apply.Clashes = []apply.Clash{{Ref: web, Differs: true}}
	for name, r := range map[string]result{
		"held":     blockedBy(decide.Blocker{Action: decide.Hold, Reason: decide.EmptyRender, Set: "abc"}, applied("r1", "one")),
		"pending":  blockedBy(decide.Blocker{Action: decide.Wait, Reason: decide.AwaitingDeletion}, applied("r1", "one")),
		"clashing": clashing,
	} {
		t.Run(name, func(t *testing.T) {
			a := store(t, apptest.New("a"), r, noon)
			broken := result{outcome: failure(meta.BuildFailedReason, errors.New("typo")), revision: "r2"}
			for _, own := range []app.Status{
				a.Status, store(t, a, broken, noon.Add(time.Hour)).Status, nextStatus(a, job{isUnreadable: true}, broken, noon.Add(time.Hour)),
			} {
				assert.Equal(t, own.Conditions, v1alpha1.WithoutSuperseded(own.Conditions))
			}
			assert.NotEqual(t, app.Healthy, app.StateOf(a, app.AsLockstep, noon).Phase)

			apimeta.FindStatusCondition(a.Status.Conditions, meta.ReadyCondition).LastTransitionTime.Time = noon.Add(time.Hour)
			a.Status.Conditions = v1alpha1.WithoutSuperseded(a.Status.Conditions)
			assert.Len(t, a.Status.Conditions, 2, "Ready and Healthy are Flux's too")
			assert.Equal(t, app.Healthy, app.StateOf(a, app.AsLockstep, noon).Phase)
		})
	}
}

func TestNoConditionQuotesASecretName(t *testing.T) {
	const secret = "hunter2"
	leak := judgement{status: metav1.ConditionFalse, message: secret, causes: secret, culprit: secret}
	r := blockedBy(decide.Blocker{Action: decide.Hold, Why: secret, Cause: secret}, applied("r1", "one"))
	r.outcome, r.health = outcome{phase: failed, message: secret, culprit: secret}, assessment{all: leak, own: leak}
	r.apply.Clashes, r.secrets = []apply.Clash{{Ref: cluster.Ref{Name: secret}}}, &secrets{names: redact.Names{secret}}
	r.change = writeLog{}.with("", []apply.Change{{Ref: cluster.Ref{Name: secret}}}, r.secrets, noon).Summary
	conditions := store(t, apptest.New("a"), r, noon).Status.Conditions
	assert.Len(t, conditions, 6)
	assert.NotContains(t, fmt.Sprint(conditions), secret)
}
