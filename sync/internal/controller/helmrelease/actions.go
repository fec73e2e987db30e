package helmrelease

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
)

// An attempt is one run of one of Helm's actions.
type attempt struct {
	move move
	// isFinal is set for the uninstall of a deleted release.
	isFinal bool
	// chart is for an install or an upgrade, and target for a rollback.
	chart        *helm.Chart
	target       *helmv2.Snapshot
	isServerSide bool

	// These are set when it starts. after is the number of the newest revision then.
	step    engine.Step
	intent  *intent
	after   int
	started time.Time

	hasEnded bool
	err      error
}

// stepWithAction renders or reads what the move's action will apply.
func (in *installation) stepWithAction(ctx context.Context, s engine.Situation, step engine.Step, next move) (engine.Step, error) {
	a := &attempt{move: next}
	switch next {
	case test:
		step.Objects = in.liveObjects(s)
	case undoByUninstall:
		step.Objects, step.Undoes = &kustomize.Result{}, true
	case rollBack:
		a.target = in.Status.History.Previous(in.facts(s, in.intent).ignoresTests())
		target, err := in.stored.release.Revision(ctx, a.target.Version)
		if err != nil {
			return step, err
		}
		manifest, err := manifestOf(target)
		if err != nil {
			return step, err
		}
		a.isServerSide = isServerSide(in.GetRollback().ServerSideApply, target)
		step.Objects, step.Undoes = new(objects).of(in, s, in.stored.release.Identity, manifest), true
	default:
		// An uninstall that makes room is in vain unless the install that follows can be rendered.
		if in.isSetBack(s, next) && in.setback.State == engine.Unreleasable && in.setback.isBlocked == s.IsBlocked {
			step.Standing = in.setback.Standing
			return step, nil
		}
		found, err := in.render(ctx, s, next == upgrade)
		if err != nil {
			step.Standing = in.setBack(s, next, in.renderFailure(s, next, err))
			return step, nil
		}
		a.chart, step.Objects = found.chart, found.objects.of(in, s, identityOf(&in.HelmRelease), found.chart.Objects)
		for _, crd := range found.chart.CRDs {
			step.CRDs = append(step.CRDs, cluster.Ref{GVK: crd.GroupVersionKind(), Name: crd.GetName()})
		}
		step.Rival = in.rival(ctx, s.App.Key)
	}
	return in.withAction(s, step, a), nil
}

// rival returns the other HelmRelease that the stored release is from, if that still asks for it.
func (in *installation) rival(ctx context.Context, self app.Key) app.Key {
	var other helmv2.HelmRelease
	owner := in.stored.owner
	if owner == self || owner == (app.Key{}) || in.Client.Get(ctx, owner.ObjectKey(), &other, client.UnsafeDisableDeepCopy) != nil {
		return app.Key{}
	}
	if identityOf(&other) != identityOf(&in.HelmRelease) || (other.Spec.KubeConfig == nil) != (in.Spec.KubeConfig == nil) {
		return app.Key{}
	}
	return owner
}

func (in *installation) isSetBack(s engine.Situation, next move) bool {
	return in.setback.move == next && !in.setback.retry.Due(s.Now)
}

func (in *installation) setBack(s engine.Situation, failed move, standing engine.Standing) engine.Standing {
	retry := in.setback.retry.Next(s.Now, firstRetry, lastRetry)
	standing.WakeAt = retry.At
	in.setback = setback{standing, failed, retry, s.IsBlocked}
	return standing
}

// withAction gives a step the action of an attempt, unless the same has just failed.
func (in *installation) withAction(s engine.Situation, step engine.Step, a *attempt) engine.Step {
	if in.isSetBack(s, a.move) && in.setback.State == engine.ActionFailed {
		step.Standing = in.setback.Standing
		return step
	}
	options, awaits := in.optionsOf(a)
	step.Standing = engine.Standing{State: engine.Acting, Message: in.describe(a)}
	if step.Undoes {
		step.Standing = in.failure()
	}
	release, intent := in.stored.release, in.intent
	step.Action = &engine.Action{
		Writes: a.move == install || a.move == upgrade || a.move == rollBack, Removes: a.move == uninstall || a.move == undoByUninstall,
		Awaits: awaits, Timeout: options.Timeout,
	}
	step.Action.Start = func(supervisor helm.Supervisor) func(context.Context) error {
		options.Supervisor, options.Tasks = supervisor, in.Tasks
		a.step, a.intent, a.started = step, intent, s.Now
		a.step.Inherited = nil
		in.begin(a)
		return func(ctx context.Context) error { return a.run(ctx, release, options) }
	}
	return step
}

func (a *attempt) run(ctx context.Context, release helm.Release, options helm.Options) error {
	switch a.move {
	case install:
		return release.Install(ctx, a.chart, options)
	case upgrade:
		return release.Upgrade(ctx, a.chart, options)
	case test:
		return release.Test(ctx, options)
	case rollBack:
		return release.Rollback(ctx, a.target.Version, options)
	default:
		return release.Uninstall(ctx, options)
	}
}

// begin notes in the status that an attempt starts.
func (in *installation) begin(a *attempt) {
	if in.attempt = a; in.stored.history.Newest != nil {
		a.after = in.stored.history.Newest.Number
	}
	if a.move != install && a.move != upgrade {
		return
	}
	in.isForced, in.rendered = false, nil
	in.Status.LastAttemptedReleaseAction, in.Status.StorageNamespace = a.action(), in.stored.release.StorageNamespace
	if a.move == install {
		in.Status.ClearHistory()
	}
	in.removeConditions(ownConditions...)
}

func (in *installation) describe(a *attempt) string {
	switch a.move {
	case install:
		return fmt.Sprintf("Installing %s as %s", in.intent.chart, in.stored.release)
	case upgrade:
		return fmt.Sprintf("Upgrading %s to %s", in.stored.release, in.intent.chart)
	case test:
		return "Testing " + in.stored.release.String()
	case uninstall:
		if !a.isFinal {
			return fmt.Sprintf("%s must be uninstalled first, as its name, a namespace or its chart's name has changed", in.stored.release)
		}
	default:
	}
	return "Uninstalling " + in.stored.release.String()
}

// optionsOf also says which objects the action waits for.
func (in *installation) optionsOf(a *attempt) (_ helm.Options, awaits func(cluster.Ref) bool) {
	o, timeout := helm.Options{MaxHistory: in.GetMaxHistory()}, in.GetTimeout()
	switch a.move {
	case install:
		spec := in.GetInstall()
		o.Timeout, o.DisableHooks, o.TakeOwnership = spec.GetTimeout(timeout).Duration, spec.DisableHooks, !spec.DisableTakeOwnership
		o.ServerSide, o.ReplaceCRDs = ptr.Deref(spec.ServerSideApply, !in.Features.UseHelm3Defaults), spec.CRDs == helmv2.CreateReplace
		o.CreateNamespace = spec.CreateNamespace && in.Spec.TargetNamespace != ""
		return o, in.awaited(spec.DisableWait, spec.DisableWaitForJobs)
	case upgrade:
		spec := in.GetUpgrade()
		o.Timeout, o.DisableHooks, o.TakeOwnership = spec.GetTimeout(timeout).Duration, spec.DisableHooks, !spec.DisableTakeOwnership
		o.ServerSide, o.ReplaceCRDs = isServerSide(spec.ServerSideApply, in.stored.history.Newest), spec.CRDs == helmv2.CreateReplace
		o.Replace, o.CleanupOnFail = spec.Force, spec.CleanupOnFail
		return o, in.awaited(spec.DisableWait, spec.DisableWaitForJobs)
	case rollBack:
		spec := in.GetRollback()
		o.Timeout, o.DisableHooks, o.ServerSide, o.Replace, o.CleanupOnFail = spec.GetTimeout(timeout).Duration, spec.DisableHooks, a.isServerSide, spec.Force, spec.CleanupOnFail
		return o, in.awaited(spec.DisableWait, spec.DisableWaitForJobs)
	case test:
		o.Timeout = in.GetTest().GetTimeout(timeout).Duration
		o.OnlyTests, o.ExceptTests = testFilters(in.GetTest())
		return o, nil
	default:
		spec := in.GetUninstall()
		o.Timeout, o.DisableHooks, o.KeepHistory = spec.GetTimeout(timeout).Duration, spec.DisableHooks, spec.KeepHistory
		return o, in.awaited(spec.DisableWait, false)
	}
}

// awaited leaves out custom resources under the legacy strategy, as Helm 3 does.
func (in *installation) awaited(disableWait, disableWaitForJobs bool) func(cluster.Ref) bool {
	if disableWait {
		return nil
	}
	strategy := in.GetWaitStrategy()
	isLegacy := strategy == helmv2.WaitStrategyLegacy || strategy == "" && in.Features.UseHelm3Defaults
	return func(ref cluster.Ref) bool {
		isCustom := strings.Contains(ref.GVK.Group, ".") && !strings.HasSuffix(ref.GVK.Group, ".k8s.io")
		return (!disableWaitForJobs || ref.GVK.Kind != "Job") && (!isLegacy || !isCustom)
	}
}

// isServerSide follows a revision, unless the mode says otherwise.
func isServerSide(mode helmv2.ServerSideApplyMode, followed *helm.Revision) bool {
	return mode == helmv2.ServerSideApplyEnabled || mode != helmv2.ServerSideApplyDisabled && followed.IsServerSide
}

func testFilters(spec helmv2.Test) (only, except []string) {
	for _, filter := range spec.GetFilters() {
		if filter.Exclude {
			except = append(except, filter.Name)
		} else {
			only = append(only, filter.Name)
		}
	}
	return only, except
}

func isChosenTest(spec helmv2.Test, name string) bool {
	only, except := testFilters(spec)
	return !slices.Contains(except, name) && (len(only) == 0 || slices.Contains(only, name))
}
