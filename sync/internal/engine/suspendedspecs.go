package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// An app can write a new spec to a suspended source, or to a suspended child of another source, and
// nothing comes of it. Neither says so in its status. So the app keeps the spec that each had before,
// and its change is not live until the object is resumed or has that spec again.

// suspendedSpecsAfter is what the checkpoint will have.
func (r result) suspendedSpecsAfter(j job) v1alpha1.SuspendedSpecs {
	specs := cmp.Or(r.health.suspendedSpecs, r.apply.suspendedSpecs, &j.checkpoint.SuspendedSpecs)
	return v1alpha1.SuspendedSpecs{ActedOn: specs.ActedOn.Storable(), ChangedBy: specs.ChangedBy.Storable()}
}

func (r result) renderVersion() v1alpha1.ManifestVersion { return versionOf(r.render.digest) }

// withSuspendedSpecs adds the specs, by ID, that a result is about to replace.
func (r result) withSuspendedSpecs(j job, replaced map[string]cluster.Hash) *v1alpha1.SuspendedSpecs {
	specs := r.suspendedSpecsAfter(j)
	for id, spec := range replaced {
		actedOn := v1alpha1.NewManifestVersion(spec)
		if awaits(j.checkpoint.Affected.Before, id) {
			actedOn = v1alpha1.UnknownManifest // It was suspended before it was through with that spec.
		}
		specs.ActedOn = specs.ActedOn.With(id, cmp.Or(specs.ActedOn.Of(id), actedOn))
		specs.ChangedBy = specs.ChangedBy.With(id, withRender(specs.ChangedBy.Of(id), r.renderVersion()))
	}
	return &specs
}

// withRender keeps the last few renders that have changed an object. The newest is stored before its write, which a
// crash may keep from happening. A revert to the one before then writes nothing, and must wait all the same.
func withRender(renders, newest v1alpha1.ManifestVersion) v1alpha1.ManifestVersion {
	const kept = 4
	if hasRender(renders, newest) {
		return renders
	}
	all := append([]string{string(newest)}, strings.FieldsFunc(string(renders), func(r rune) bool { return r == ',' })...)
	return v1alpha1.ManifestVersion(strings.Join(all[:min(len(all), kept)], ","))
}

func hasRender(renders, render v1alpha1.ManifestVersion) bool {
	return slices.Contains(strings.Split(string(renders), ","), string(render))
}

// awaitingResume returns the suspended objects that this very render has given a new spec, and what
// must be kept of all that have one. A later render is judged by its own changes.
func (e *engine) awaitingResume(ctx context.Context, j job, r result) (objects []apply.Object, _ *v1alpha1.SuspendedSpecs) {
	var kept v1alpha1.SuspendedSpecs
	specs := r.suspendedSpecsAfter(j)
	if specs == kept {
		return nil, &kept
	}
	for _, obj := range r.apply.Objects {
		id := obj.Ref.ID()
		spec, isSuspended := j.applier.Ledger.ActiveSpec(id)
		actedOn, changedBy := specs.ActedOn.Of(id), specs.ChangedBy.Of(id)
		if !isSuspended || actedOn == "" || actedOn == v1alpha1.NewManifestVersion(spec) || e.isChildOfSameSource(ctx, j.app, obj.Ref) {
			continue
		}
		kept.ActedOn, kept.ChangedBy = kept.ActedOn.With(id, actedOn), kept.ChangedBy.With(id, changedBy)
		if hasRender(changedBy, r.renderVersion()) {
			obj.Health.Message = "it is suspended, and acts on its new spec when it is resumed"
			objects = append(objects, obj)
		}
	}
	return objects, &kept
}

// judgeSuspended has no timeout, since the objects wait for a person.
func judgeSuspended(objects []apply.Object) liveness {
	if len(objects) == 0 {
		return liveness{}
	}
	return liveness{judgement{status: metav1.ConditionUnknown, message: describeHealth(objects)}, v1alpha1.AwaitingResumeReason}
}
