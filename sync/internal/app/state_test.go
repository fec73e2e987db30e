package app_test

import (
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestStateOf(t *testing.T) {
	type options = []apptest.Option
	ready, with := apptest.ReadyAt("r2", "digest"), apptest.With
	stored := func(p v1alpha1.Progress) apptest.Option {
		p.Fingerprint = "stored"
		return apptest.Checkpointed(v1alpha1.Checkpoint{Progress: p})
	}
	attempted := func(a *app.App) { a.Status.LastAttemptedRevision = "r2" }
	unhealthy, held := with("Healthy", "False", meta.HealthCheckFailedReason, "timeout waiting for Job/a"), with("PruneHeld", "True", "EmptyRender", "Held 2")
	refused := with("Ready", "False", meta.ReconciliationFailedReason, "refused")
	const healthy, progressing, failed = app.Healthy, app.Progressing, app.Failed

	notPruned := func(ago time.Duration) apptest.Option {
		return func(a *app.App) {
			with("Ready", "False", meta.PruneFailedReason, "no")(a)
			a.Status.Conditions[0].LastTransitionTime.Time = noon.Add(-ago)
		}
	}
	cases := map[string]struct {
		options        options
		lockstep, flux app.Phase
		wait           app.Wait
		message        string
	}{
		"nobody has looked at it": {nil, progressing, progressing, app.NotWaiting, ""},
		"applied and healthy":     {options{ready}, healthy, healthy, app.NotWaiting, "Applied revision: r2"},
		"its spec has changed":    {options{ready, func(a *app.App) { a.Object.SetGeneration(2) }}, progressing, progressing, app.NotWaiting, ""},
		"suspended while broken":  {options{refused, apptest.Suspended}, app.Suspended, app.Suspended, app.NotWaiting, ""},
		"cannot be built":         {options{apptest.FailedAt("r2", "d", meta.BuildFailedReason, "a.yaml:1")}, failed, failed, app.NotWaiting, "a.yaml:1"},
		"behind a dependency": {
			options{apptest.FailedAt("r2", "d", meta.DependencyNotReadyReason, "db")}, progressing, progressing, app.ForDependencies, "db",
		},
		"refused a moment ago": {options{attempted, refused, stored(v1alpha1.Progress{Since: noon.Add(-time.Second)})}, progressing, failed, app.NotWaiting, "refused"},
		"refused for a while":  {options{attempted, refused, stored(v1alpha1.Progress{Since: noon.Add(-3 * time.Second)})}, failed, failed, app.NotWaiting, "refused"},
		"unhealthy, and the spec does not wait": {
			options{ready, unhealthy, stored(v1alpha1.Progress{Health: "False", HealthCause: "Job/a: failed"})}, failed, healthy, app.NotWaiting, "Job/a: failed",
		},
		"unhealthy, by Flux's status alone": {options{ready, unhealthy}, failed, healthy, app.NotWaiting, "timeout waiting for Job/a"},
		"getting healthy": {
			options{ready, with("Healthy", "Unknown", "", "waiting"), stored(v1alpha1.Progress{Health: "Unknown"})}, progressing, healthy, app.NotWaiting, "waiting",
		},
		"waits for a broken child": {
			options{attempted, with("Ready", "False", meta.HealthCheckFailedReason, "child"), unhealthy, stored(v1alpha1.Progress{Health: "True"})},
			healthy, failed, app.NotWaiting, "child",
		},
		"Flux has since found it healthy": {options{ready, stored(v1alpha1.Progress{Health: "False"})}, healthy, healthy, app.NotWaiting, "Applied revision: r2"},
		"Flux has since failed to build it": {
			options{attempted, stored(v1alpha1.Progress{Health: "True"}), with("Ready", "False", meta.BuildFailedReason, "bad")}, failed, failed, app.NotWaiting, "bad",
		},
		"held":               {options{ready, held}, app.Held, app.Held, app.NotWaiting, "Held 2"},
		"held and unhealthy": {options{ready, held, unhealthy}, failed, app.Held, app.NotWaiting, "timeout waiting for Job/a"},
		"held, while a new commit's trailers are read": {
			options{ready, held, stored(v1alpha1.Progress{Health: "True", AwaitsOthers: true})},
			progressing, progressing, app.ForOtherApps, "waiting to learn what may be deleted or taken over",
		},
		"a mark keeps a change out": {options{ready, with("Live", "False", v1alpha1.MarkedByHandReason, "marked")}, failed, failed, app.NotWaiting, "marked"},
		"a suspension does":         {options{ready, with("Live", "Unknown", v1alpha1.AwaitingResumeReason, "b")}, progressing, progressing, app.ForResume, "b"},
		"a deletion is under way":   {options{ready, with("Live", "Unknown", v1alpha1.TerminatingReason, "kept")}, progressing, progressing, app.NotWaiting, "kept"},
		"a deletion is stuck, and the next waits": {
			options{ready, with("PrunePending", "True", "AwaitingDeletion", "w first"), with("Live", "False", v1alpha1.TerminatingReason, "kept")},
			failed, failed, app.NotWaiting, "kept",
		},
		"held, with a stuck deletion":       {options{ready, held, with("Live", "False", v1alpha1.TerminatingReason, "kept")}, app.Held, app.Held, app.NotWaiting, "Held 2"},
		"its prune waits":                   {options{ready, with("PrunePending", "True", "AwaitingDeletion", "b first")}, progressing, progressing, app.ForOtherApps, "b first"},
		"a child to delete is suspended":    {options{ready, with("PrunePending", "True", v1alpha1.AwaitingResumeReason, "b")}, progressing, progressing, app.ForResume, "b"},
		"hands an object over":              {options{ready, with("PrunePending", "True", v1alpha1.HandOverReason, "")}, healthy, healthy, app.NotWaiting, "Applied revision: r2"},
		"shares an object":                  {options{ready, with("Clash", "True", "Clash", "both")}, healthy, healthy, app.NotWaiting, "Applied revision: r2"},
		"loses a clash":                     {options{ready, with("Clash", "True", v1alpha1.OtherValuesReason, "both")}, failed, failed, app.NotWaiting, "both"},
		"deleted":                           {options{apptest.Deleted}, progressing, progressing, app.NotWaiting, "being deleted"},
		"deleted, and refused":              {options{apptest.Deleted, notPruned(3 * time.Second)}, failed, failed, app.NotWaiting, "no"},
		"deleted, and held":                 {options{apptest.Deleted, held}, app.Held, app.Held, app.NotWaiting, "Held 2"},
		"deleted, and refused a moment ago": {options{apptest.Deleted, notPruned(time.Second)}, progressing, failed, app.NotWaiting, "no"},
		"deleted, and held at an earlier commit": {
			options{apptest.Deleted, held, stored(v1alpha1.Progress{AwaitsOthers: true})}, progressing, progressing, app.ForOtherApps, "being deleted",
		},
		"deleted, and handing over": {
			options{apptest.Deleted, with("PrunePending", "True", v1alpha1.HandOverReason, "")}, progressing, progressing, app.ForHandOver, "being deleted",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			a := apptest.New("web", c.options...)
			state := app.StateOf(a, app.AsLockstep, noon)
			assert.Equal(t, c.lockstep, state.Phase)
			assert.Equal(t, c.wait, state.Wait)
			assert.Equal(t, c.message, state.Message)
			assert.Equal(t, c.flux, app.StateOf(a, app.AsFlux, noon).Phase)
		})
	}
}

func TestAFingerprintChangesWithWhatIsAskedAndIsNeverGuessed(t *testing.T) {
	of := func(options ...apptest.Option) string {
		return app.StateOf(apptest.New("web", options...), app.AsLockstep, noon).Fingerprint
	}
	applied, held := of(apptest.ReadyAt("r1", "one")), apptest.With("PruneHeld", "True", "", "")
	assert.Equal(t, applied, of(apptest.ReadyAt("r2", "one")))
	assert.Equal(t, applied, of(apptest.FailedAt("r2", "one", meta.DependencyNotReadyReason, "")))
	assert.NotEqual(t, applied, of(apptest.ReadyAt("r2", "two")))
	assert.NotEqual(t, applied, of(apptest.ReadyAt("r2", "one"), held), "a hold concerns the commits that begin and end it")
	assert.Equal(t, of(apptest.ReadyAt("r1", "one"), held), of(apptest.ReadyAt("r2", "one"), held), "and none between them")
	assert.Equal(t, applied, of(apptest.ReadyAt("r2", "one"), apptest.With("PrunePending", "True", v1alpha1.AwaitingResumeReason, "")), "nor does a wait for a person")
	assert.Empty(t, of(apptest.ReadyAt("r1", "one"), apptest.With("Ready", "Unknown", "", "")), "the history is of an older render")
}

func TestACheckpointOfAnotherRevisionIsPassedOver(t *testing.T) {
	held := apptest.With("PruneHeld", "True", "", "Held\nIt had 3 objects at revision r2. Set ab.")
	outdated := apptest.Checkpointed(v1alpha1.Checkpoint{Progress: v1alpha1.Progress{Fingerprint: "f"}, Baseline: &v1alpha1.Baseline{Objects: 99}})
	checkpoint, err := apptest.New("web", apptest.ReadyAt("r1", ""), outdated, apptest.ReadyAt("r3", ""), held).ReadCheckpoint()
	require.NoError(t, err)
	assert.Equal(t, v1alpha1.Checkpoint{Baseline: &v1alpha1.Baseline{Objects: 3, Revision: "r2"}, HeldSet: "ab"}, checkpoint)
}
