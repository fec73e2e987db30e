package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	offers "github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

type generatorCopy = kube.WorkingCopy[*generatorv1.ArtifactGenerator]

// failureOf is nil for a generator that has all its sources and artifacts.
func failureOf(inputs offers.GeneratorInputs, output offers.Output) *kube.Failure {
	if invalid, isInvalid := errors.AsType[*generator.SpecError](output.Err); isInvalid {
		return &kube.Failure{Reason: invalid.Reason, Err: invalid, Stalled: true}
	}
	var unavailable, unmade []string
	for src := range inputs.Offers {
		if err := inputs.Input(src).Err; err != nil {
			unavailable = append(unavailable, err.Error())
		}
	}
	for _, made := range output.Artifacts {
		if made.Err != nil {
			unmade = append(unmade, made.Err.Error())
		}
	}
	list := func(problems []string) error {
		return errors.New(kube.Enumerate(slices.Sorted(slices.Values(problems))))
	}
	switch {
	case len(unavailable) > 0:
		return &kube.Failure{Reason: generatorv1.SourceFetchFailedReason, Err: list(unavailable)}
	case output.Err != nil:
		return &kube.Failure{Reason: meta.BuildFailedReason, Err: output.Err, Stalled: true}
	case len(unmade) > 0:
		return &kube.Failure{Reason: meta.BuildFailedReason, Err: list(unmade)}
	default:
		return nil
	}
}

// isFetching is true while nothing is wrong with a generator's sources but that one is new.
func isFetching(inputs offers.GeneratorInputs) (isNew bool) {
	for _, offer := range inputs.Offers {
		if offer.Problem != "" {
			return false
		}
		isNew = isNew || offer.Availability == offers.Fetching
	}
	return isNew
}

// write brings the artifacts' objects and the generator's status up to date, and makes no request
// for what is so already.
func (r *generatorReconciler) write(ctx context.Context, wc *generatorCopy, inputs offers.GeneratorInputs, output offers.Output) error {
	before, next := generator.Generator{ArtifactGenerator: wc.Saved()}, wc.Object
	if err := r.editFinalizers(ctx, before, controllerutil.AddFinalizer); err != nil {
		return err
	}
	if requestedAt, isRequested := meta.ReconcileAnnotationValue(next.Annotations); isRequested {
		next.Status.LastHandledReconcileAt = requestedAt
	}
	if before.IsDisabled() {
		if kube.Current(next, meta.ReadyCondition).Status == "" {
			kube.Remove(next, meta.ReconcilingCondition, meta.StalledCondition)
			kube.Set(next, meta.ReadyCondition, metav1.ConditionTrue, generatorv1.ReconciliationDisabledReason, "Reconciliation is disabled")
		}
		return wc.Save(ctx)
	}

	var writeErr error
	failure := failureOf(inputs, output)
	if output.Err == nil {
		next.Status.Inventory, writeErr = r.writeArtifacts(ctx, before, output)
	}
	if writeErr != nil {
		failure = cmp.Or(failure, &kube.Failure{Reason: meta.ReconciliationFailedReason, Err: writeErr})
	}
	kube.SetReadiness(next, failure, fmt.Sprintf("reconciliation succeeded, generated %d artifact(s)", len(next.Status.Inventory)))
	switch {
	case failure == nil:
		next.Status.ObservedSourcesDigest = observedSourcesDigest(before, inputs)
	case isFetching(inputs) && !failure.Stalled:
		for conditionType, status := range map[string]metav1.ConditionStatus{meta.ReadyCondition: metav1.ConditionUnknown, meta.ReconcilingCondition: metav1.ConditionTrue} {
			kube.Set(next, conditionType, status, meta.ProgressingReason, failure.Err.Error())
		}
	case !failure.Stalled:
		kube.Set(next, meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "Retrying after "+failure.Reason)
	}
	if err := wc.Save(ctx); err != nil {
		return err
	}
	r.tell(before, next)
	return writeErr
}

func observedSourcesDigest(g generator.Generator, inputs offers.GeneratorInputs) string {
	observed := map[string]generatorv1.ObservedSource{}
	for i, src := range g.Sources() {
		observed[g.Spec.Sources[i].Alias] = generatorv1.ObservedSource{Digest: inputs.Offers[src].Digest, Revision: inputs.Offers[src].Revision}
	}
	return generatorv1.HashObservedSources(observed)
}

// tell records the artifacts that have other files, and a failure or its end.
func (r *generatorReconciler) tell(before generator.Generator, after *generatorv1.ArtifactGenerator) {
	var changed []string
	for _, ref := range after.Status.Inventory {
		if !before.HasArtifactInInventory(ref.Name, ref.Namespace, ref.Digest) {
			changed = append(changed, fmt.Sprintf("%s/%s (%s)", ref.Namespace, ref.Name, ref.Digest))
		}
	}
	if len(changed) > 0 {
		r.Events.Record(after, nil, corev1.EventTypeNormal, meta.ReadyCondition, "external artifacts reconciled: "+kube.Enumerate(changed))
	}
	switch was, is := kube.Current(before, meta.ReadyCondition), kube.Current(after, meta.ReadyCondition); {
	case is.Status == metav1.ConditionFalse && is.Message != was.Message:
		r.Events.Record(after, nil, corev1.EventTypeWarning, is.Reason, is.Message)
	case is.Status == metav1.ConditionFalse:
		r.Events.Remind(after, nil, is.Reason, is.Message)
	case is.Status == metav1.ConditionTrue && was.Status == metav1.ConditionFalse && len(changed) == 0:
		r.Events.Record(after, nil, corev1.EventTypeNormal, meta.ReadyCondition, is.Message)
	}
}

// finalize deletes the artifacts of a deleted generator. Their apps keep all that they have applied.
func (r *generatorReconciler) finalize(ctx context.Context, g generator.Generator) error {
	if !controllerutil.ContainsFinalizer(g, generatorv1.Finalizer) {
		return nil
	}
	if err := r.deleteOrphans(ctx, g, offers.Output{}); err != nil {
		return err
	}
	return client.IgnoreNotFound(r.editFinalizers(ctx, g, controllerutil.RemoveFinalizer))
}

func (r *generatorReconciler) editFinalizers(ctx context.Context, g generator.Generator, edit func(client.Object, string) bool) error {
	edited := g.DeepCopy()
	if !edit(edited, generatorv1.Finalizer) {
		return nil
	}
	return r.client.Patch(ctx, edited, client.MergeFromWithOptions(g.ArtifactGenerator, client.MergeFromWithOptimisticLock{}))
}

// observe logs each new comparison with what source-watcher has made of the same sources.
func (r *generatorReconciler) observe(ctx context.Context, g generator.Generator, inputs offers.GeneratorInputs, output offers.Output) {
	theirs, failure := kube.Current(g, meta.ReadyCondition), failureOf(inputs, output)
	var differences []string
	switch {
	case !r.Shard.Has(g), g.IsDisabled(), theirs.Status != metav1.ConditionTrue && theirs.Status != metav1.ConditionFalse, isFetching(inputs):
		return
	case failure != nil && theirs.Status == metav1.ConditionTrue:
		differences = []string{"would fail: " + failure.Err.Error()}
	case failure == nil && theirs.Status == metav1.ConditionFalse:
		differences = []string{"would not fail with " + theirs.Reason}
	case failure == nil:
		differences = compareInventory(g, output)
	}
	memory, said := r.memoryOf(g), fmt.Sprint(inputs.Version, differences)
	if len(differences) > 0 && r.awaitsFlux(ctx, g) || said == memory.observed {
		return
	}
	if memory.observed = said; len(differences) == 0 {
		ctrl.LoggerFrom(ctx).Info("Lockstep agrees with Flux")
	} else {
		ctrl.LoggerFrom(ctx).Info("Lockstep differs from Flux", "differences", strings.Join(differences, "; "))
	}
}

func compareInventory(g generator.Generator, output offers.Output) (differences []string) {
	for _, name := range slices.Sorted(maps.Keys(output.Artifacts)) {
		if !g.HasArtifactInInventory(name, g.Namespace, output.Artifacts[name].Stored.Digest) {
			differences = append(differences, "would make "+g.ArtifactNamed(name).String()+" with the digest "+output.Artifacts[name].Stored.Digest)
		}
	}
	for _, ref := range g.Status.Inventory {
		if _, isMade := output.Artifacts[ref.Name]; !isMade {
			differences = append(differences, "would delete "+g.ArtifactNamed(ref.Name).String())
		}
	}
	return differences
}

// awaitsFlux reports whether source-watcher is Ready with other sources than their statuses name now.
func (r *generatorReconciler) awaitsFlux(ctx context.Context, g generator.Generator) bool {
	observed := map[string]generatorv1.ObservedSource{}
	for i, src := range g.Sources() {
		if foreign, err := r.readArtifact(ctx, src); err == nil {
			observed[g.Spec.Sources[i].Alias] = generatorv1.ObservedSource{Digest: foreign.Digest, Revision: foreign.Revision, URL: foreign.URL}
		}
	}
	return kube.Current(g, meta.ReadyCondition).Status == metav1.ConditionTrue && g.Status.ObservedSourcesDigest != generatorv1.HashObservedSources(observed)
}

func inventoryEntry(name snapshot.Source, stored *meta.Artifact) generatorv1.ExternalArtifactReference {
	return generatorv1.ExternalArtifactReference{Namespace: name.Namespace, Name: name.Name, Digest: stored.Digest, Filename: path.Base(stored.Path)}
}
