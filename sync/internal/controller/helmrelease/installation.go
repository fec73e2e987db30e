package helmrelease

import (
	"cmp"
	"context"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

const (
	pendingReleaseReason        = "PendingRelease"
	retriesExceededReason       = "RetriesExceeded"
	missingRollbackTargetReason = "MissingRollbackTarget"
)

// Options are what all releases share.
type Options struct {
	// Client is the manager's. It writes the HelmCharts.
	Client   client.Client
	Sources  source.Sources
	Tasks    *kube.Tasks
	Features Features
}

// Features are the feature gates of Flux's helm-controller that change its results.
type Features struct {
	UseHelm3Defaults, DisableChartDigestTracking, DefaultToRetryOnFailure bool
}

// An installation is the memory of one release. Only reconciliations of that release use it.
type installation struct {
	Options
	// HelmRelease has the newest spec, and a status that may be ahead of the stored one.
	helmv2.HelmRelease

	chart  *chart
	intent *intent
	// waitingSince is when the chart was first missed, and unansweredSince when its source last fell silent.
	waitingSince, unansweredSince time.Time
	stored                        storage
	rendered                      *rendered
	// readsSecrets is set once a template has looked a Secret up.
	readsSecrets bool

	// attempt is the action that is under way, or whose end has yet to be recorded.
	attempt  *attempt
	isForced bool
	failedAt time.Time
	// setback is the last failure that has stored no revision.
	setback setback
	events  []engine.Event
	// hasFrozenChart is as of the last look at its chart.
	hasFrozenChart bool
}

// A setback keeps one move from being tried again at once.
type setback struct {
	engine.Standing
	move  move
	retry kube.Backoff
	// isBlocked is set if a dependency was not ready, and may yet mend a render.
	isBlocked bool
}

// Install implements engine.Installer.
func (o Options) Install(a *app.App) engine.Installation {
	in := &installation{Options: o, HelmRelease: *typed(a.Object).DeepCopy()}
	in.Status.LastAttemptedValuesChecksum, in.Status.LastReleaseRevision = "", 0 //nolint:staticcheck // They are obsolete, and so are cleared.
	if a.IsReady() {
		// An older Flux stored neither.
		in.Status.ObservedPostRenderersDigest, in.Status.ObservedCommonMetadataDigest = digestsOf(&in.Spec)
	}
	if latest := in.Status.History.Latest(); latest != nil {
		in.failedAt = latest.LastDeployed.Time
	}
	return in
}

// Scopes implements engine.Installation.
func (in *installation) Scopes() []cluster.Scope {
	if in.stored.release.Client == nil {
		return nil
	}
	return []cluster.Scope{in.stored.release.StorageScope()}
}

// Next implements engine.Installation.
func (in *installation) Next(ctx context.Context, s engine.Situation) engine.Step {
	hr := typed(s.App.Object)
	in.ObjectMeta, in.Spec = hr.ObjectMeta, hr.Spec
	var step engine.Step
	if err := in.conclude(ctx, s); err != nil {
		step = unreadable(step, err)
	} else if s.App.IsDeleted() {
		step = in.nextIfDeleted(ctx, s)
	} else {
		step = in.nextIfWanted(ctx, s)
	}
	if step.State != engine.Waiting {
		step.Events, in.events = in.events, nil
	}
	step.Metadata, step.HasFrozenChart = in.metadata(), in.hasFrozenChart
	return step
}

func unreadable(step engine.Step, err error) engine.Step {
	step.Standing = engine.Standing{State: engine.Unreleasable, Reason: meta.ReconciliationFailedReason, Message: err.Error(), Retry: true}
	return step
}

func (in *installation) nextIfWanted(ctx context.Context, s engine.Situation) engine.Step {
	want, step := in.intentOf(ctx, s)
	if in.attempt != nil && (want != nil || step.State != engine.Waiting) {
		running := in.attempt.step
		// Only an action that can follow is worth the end of this one.
		running.IsOutdated = want != nil && want.digest != running.Digest && !s.App.Suspended
		running.Digest = step.Digest
		return running
	} else if want == nil {
		return step
	}
	in.heedChanges(want)
	next, until, err := in.choose(ctx, s, want)
	if err == nil && s.App.Status.Inventory == nil {
		step.Inherited, err = in.inherited(ctx, s)
	}
	if err == nil {
		step, err = in.stepFor(ctx, s, step, next, until)
	}
	if err != nil {
		return unreadable(step, err)
	}
	return step
}

// heedChanges gives a release all of its retries again after a change or a request.
func (in *installation) heedChanges(want *intent) {
	status := &in.Status
	isChanged := status.LastAttemptedGeneration != in.Generation || status.LastAttemptedRevision != want.chart.version || status.LastAttemptedConfigDigest != want.config
	if helmv2.ShouldHandleResetRequest(&in.HelmRelease) || isChanged {
		status.ClearFailures()
		in.setback = setback{}
	}
	if helmv2.ShouldHandleForceRequest(&in.HelmRelease) {
		in.isForced, in.setback = true, setback{}
	}
	status.LastAttemptedGeneration, status.LastAttemptedRevision, status.LastAttemptedConfigDigest = in.Generation, want.chart.version, want.config
	status.LastAttemptedRevisionDigest = want.chart.ociDigest
}

// choose reads the storage, and ends a pending revision that nobody works on.
func (in *installation) choose(ctx context.Context, s engine.Situation, want *intent) (move, time.Time, error) {
	if former, hasMoved := in.formerIdentity(want); hasMoved {
		if err := in.read(ctx, s, former); err != nil || in.stored.isInstalledBy(s.App.Key) {
			return uninstall, time.Time{}, err
		}
		in.Status.History, in.Status.StorageNamespace = nil, ""
	}
	if err := in.read(ctx, s, identityOf(&in.HelmRelease)); err != nil {
		return rest, time.Time{}, err
	}
	next, until := nextMove(in.facts(s, want))
	switch {
	case next != unlock:
		return next, until, nil
	case s.ReadOnly:
		return awaitOtherProgram, time.Time{}, nil
	case in.rival(ctx, s.App.Key) != (app.Key{}):
		return upgrade, time.Time{}, nil // Its action may be under way. The engine refuses this one.
	}
	if err := in.unlock(ctx, s); err != nil {
		return rest, time.Time{}, err
	}
	next, until = nextMove(in.facts(s, want))
	return next, until, nil
}

// formerIdentity is that of the release in the history, if that cannot be upgraded to the spec.
func (in *installation) formerIdentity(want *intent) (_ helm.Identity, hasMoved bool) {
	latest, former := in.Status.History.Latest(), in.recordedIdentity()
	if latest == nil {
		return former, false
	}
	reinstalls := in.GetUpgrade().GetChartNameChangeStrategy() == helmv2.ChartNameChangeStrategyReinstall
	return former, former != identityOf(&in.HelmRelease) || reinstalls && latest.ChartName != want.chart.name
}

// recordedIdentity takes from the spec what the status lacks.
func (in *installation) recordedIdentity() helm.Identity {
	id := identityOf(&in.HelmRelease)
	if latest := in.Status.History.Latest(); latest != nil {
		id.Name, id.Namespace = latest.Name, latest.Namespace
	}
	id.StorageNamespace = cmp.Or(in.Status.StorageNamespace, id.StorageNamespace)
	return id
}

func (in *installation) facts(s engine.Situation, want *intent) facts {
	f := facts{release: &in.HelmRelease, isForced: in.isForced, retriesByDefault: in.Features.DefaultToRetryOnFailure, failedAt: in.failedAt, now: s.Now}
	history := in.stored.history
	newest := history.Newest
	if newest == nil {
		return f
	}
	f.status, f.since, f.isOurs, f.isKnown, f.wasDeployed = newest.Info.Status, newest.Info.LastDeployed, newest.IsOurs, in.stored.isKnown, history.WasDeployed()
	if f.isAsAsked = newest.Intent == want.digest; newest.Intent == "" {
		f.isAsAsked = newest.Chart.Name == want.chart.name && newest.Chart.Version == want.chart.version && in.stored.config == want.config &&
			in.Status.ObservedPostRenderersDigest == want.postRenderers && in.Status.ObservedCommonMetadataDigest == want.commonMetadata
	}
	if previous := in.Status.History.Previous(f.ignoresTests()); previous != nil {
		_, f.hasRollbackTarget = history.Statuses[previous.Version]
	}
	return f
}

// stepFor completes a step with a move's objects, its action and what Ready is to say.
func (in *installation) stepFor(ctx context.Context, s engine.Situation, step engine.Step, next move, until time.Time) (engine.Step, error) {
	if s.IsNewInterval {
		in.setback.retry.At, in.rendered = time.Time{}, nil
	}
	switch next {
	case awaitOtherProgram:
		newest := in.stored.history.Newest
		step.Standing = engine.Standing{
			State: engine.Waiting, Reason: pendingReleaseReason, WakeAt: until,
			Message: fmt.Sprintf("Waiting for another program, whose revision %d of %s is %s", newest.Number, in.stored.release, newest.Info.Status),
		}
		return step, nil
	case rest:
		step.Standing = in.succeed()
	case awaitRetry, giveUp, lackRollbackTarget:
		step.Standing = in.failure()
		step.WakeAt, step.StalledReason = until, map[move]string{giveUp: retriesExceededReason, lackRollbackTarget: missingRollbackTargetReason}[next]
		if f := in.facts(s, in.intent); !f.isAsAsked || f.status == common.StatusUninstalled {
			if step.Undoes = in.isRemediated(); !step.Undoes {
				// Someone has deleted or added revisions. That is no reason to delete an object.
				step.State = engine.Unreleasable
			}
		}
	default:
		return in.stepWithAction(ctx, s, step, next)
	}
	step.Objects = in.liveObjects(s)
	return step, nil
}

// isRemediated reports whether the storage is as a remediation has left it.
func (in *installation) isRemediated() bool {
	c := in.condition(helmv2.RemediatedCondition)
	if c == nil || c.Status != metav1.ConditionTrue {
		return false
	}
	if newest := in.stored.history.Newest; c.Reason == helmv2.UninstallSucceededReason {
		return newest == nil || newest.Info.Status == common.StatusUninstalled
	}
	return in.stored.isKnown
}

// nextIfDeleted uninstalls what the status names. The step is Released once nothing of that is left.
func (in *installation) nextIfDeleted(ctx context.Context, s engine.Situation) (step engine.Step) {
	if in.attempt != nil {
		step = in.attempt.step
		step.IsOutdated = !in.attempt.isFinal
		return step
	}
	err := in.read(ctx, s, in.recordedIdentity())
	// A release of the same name that it has never made is not its to remove.
	isInstalled := err == nil && in.Status.History.Latest() != nil && in.stored.isInstalledBy(s.App.Key)
	if isInstalled && s.App.Status.Inventory == nil {
		step.Inherited, err = in.inherited(ctx, s)
	}
	if !isInstalled && err == nil {
		step.State, err = engine.Released, in.deleteHelmChartUnless(ctx, s.App, false)
	}
	if err != nil {
		return unreadable(step, err)
	} else if !isInstalled {
		return step
	}
	step.Objects = &kustomize.Result{}
	return in.withAction(s, step, &attempt{move: uninstall, isFinal: true})
}
