package apply

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	"github.com/go-openapi/jsonpointer"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Helm writes a release's objects. Between its actions an Applier only looks after them: it reads
// their health, repairs or reports their drift, and takes those that another app lets go of.

func (a Applier) isRelease() bool { return a.Owner.Kind == cluster.ReleaseKind }

func (a Applier) driftOf(s *step) app.DriftPolicy {
	isWhole := func(path jsonpointer.Pointer) bool { return path.IsEmpty() }
	if a.isRelease() && (slices.ContainsFunc(s.ignored, isWhole) || mark.DriftDetectionDisabled.On(s.rendered) || s.live != nil && mark.DriftDetectionDisabled.On(s.live)) {
		return app.IgnoreDrift
	}
	return a.Drift
}

// consultWatch settles a release's object without a request if it can, and reports whether it has.
func (a Applier) consultWatch(s *step) bool {
	last, drift := a.Ledger[s.id], a.driftOf(s)
	switch isSame := last.hash == s.hash && last.user == a.Client.User; {
	case s.presence == cluster.Absent && isSame && last.missing && drift != app.RepairDrift:
		s.entry = last
		s.entry.drifted = drift == app.ReportDrift && !health.Expires(s.rendered.Unstructured)
	case s.presence != cluster.Present || s.seen.Release != a.Owner || drift != app.IgnoreDrift:
		return false
	case isSame && last.live.Fingerprint == s.seen.Fingerprint && !last.yielded:
		s.entry = last
		s.entry.live = s.seen
	default:
		s.entry = entry{hash: s.hash, user: a.Client.User, live: s.seen, unchecked: true, repairs: last.repairs}
	}
	s.action = nothing
	return true
}

// verifyReleased is verify for a release's object that has been read.
func (a Applier) verifyReleased(ctx context.Context, s *step) error {
	drift := a.driftOf(s)
	switch isTaken := s.decided.Action == decide.Apply || s.decided.Action == decide.Move; {
	case s.live != nil && s.yields():
		return a.yield(ctx, s)
	case s.live != nil && isTaken && drift != app.RepairDrift:
		s.action = write
		return nil
	case drift == app.RepairDrift:
		return a.dryRun(ctx, s)
	case s.live == nil:
		a.settleMissing(s, drift)
		return nil
	case drift == app.ReportDrift:
		if err := a.dryRun(ctx, s); err != nil || s.action != write {
			return err
		}
	}
	a.settle(s, s.live)
	s.entry.unchecked, s.entry.drifted = drift == app.IgnoreDrift, drift == app.ReportDrift
	return nil
}

// settleMissing takes a Job that its TTL may have removed to have completed.
func (a Applier) settleMissing(s *step, drift app.DriftPolicy) {
	verdict := health.Verdict{State: health.Progressing, Message: "not found", PassesInFlux: true}
	if health.Expires(s.rendered.Unstructured) {
		verdict = health.Verdict{State: health.Healthy}
	}
	s.action = nothing
	s.entry = entry{
		hash: s.hash, user: a.Client.User, live: cluster.Observation{Health: verdict},
		unchecked: true, missing: true, drifted: drift == app.ReportDrift && verdict.State != health.Healthy,
	}
}

// Located are the batch's objects whose identity is certain, because the cluster serves their kind.
func (b *Batch) Located() (refs []cluster.Ref) {
	for _, s := range b.steps {
		if !apimeta.IsNoMatchError(s.err) {
			refs = append(refs, s.ref)
		}
	}
	return refs
}

// Adopted are the batch's objects that exist, and are not yet the app's.
func (b *Batch) Adopted() (refs []cluster.Ref) {
	for _, s := range b.steps {
		if s.live != nil && s.owner() != s.self && !s.yields() {
			refs = append(refs, s.ref)
		}
	}
	return refs
}

// MakeWay removes the leftovers over which Helm's write of an object was refused, and reports
// whether there were any. It may be called from any goroutine.
func (a Applier) MakeWay(ctx context.Context, manifest *unstructured.Unstructured, refusal error) bool {
	d, err := newDesired(a.Owner, kustomize.Object{Unstructured: manifest})
	if err != nil || !mayBeOverLeftovers(refusal) {
		return false
	}
	s := a.locate([]desired{d})[0]
	ctx = logr.NewContext(ctx, logr.Discard()) // The server's warnings may quote a secret value.
	if s.live, err = a.Client.Get(ctx, s.ref); err != nil {
		return false
	}
	return a.getPastLeftovers(ctx, s, refusal) == nil && s.update != nil && a.writeUpdate(ctx, s) == nil
}

// Disown takes the labels and the fields of a Kustomization from an object that Helm is about to
// write. It may be called from any goroutine.
func (a Applier) Disown(ctx context.Context, ref cluster.Ref) error {
	live, err := a.Client.Get(ctx, ref)
	if isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	return a.cleanUp(ctx, &step{desired: desired{ref: ref}, self: a.Owner, live: live, decided: decide.Outcome{Action: decide.Move}})
}
