package report

import (
	"cmp"
	"context"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/acl"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A sighting is all that is known of one app at the newest commit.
type sighting struct {
	rollout.Progress

	name       string
	generation int64
	suspended  bool
	// leaving is set while a deleted app deletes its objects.
	leaving bool
	// seen is false until the app has had a go at the commit.
	seen bool
	// outlook matters if it is Blocked.
	outlook outlook
}

// outlook is how a wait for dependencies will end. The gravest comes last.
type outlook int

const (
	// over means that the app is about to notice.
	over outlook = iota
	open
	hopeless
)

// A survey looks at the apps of one source.
type survey struct {
	board     *rollout.Board
	shard     kube.Shard
	tenancy   app.Tenancy
	namespace string
	source    types.NamespacedName
	revision  string
	all       map[types.NamespacedName]*kustomizev1.Kustomization
}

func (s survey) sightings(ctx context.Context, apps []*kustomizev1.Kustomization) []sighting {
	outlooks := map[*kustomizev1.Kustomization]outlook{}
	sightings := make([]sighting, 0, len(apps))
	for _, ks := range apps {
		one := sighting{name: app.Name(client.ObjectKeyFromObject(ks), s.namespace), generation: ks.Generation, suspended: ks.Spec.Suspend}
		switch one.Progress, one.seen = s.progress(ks); {
		case one.seen && one.Leaving && !s.hasSettledParent(ks):
			continue // The parent speaks for it.
		case one.Leaving:
			one.seen = false
		case one.Blocked:
			one.outlook = s.outlookOf(ctx, ks, outlooks)
		}
		sightings = append(sightings, one)
	}
	slices.SortFunc(sightings, byName)
	return sightings
}

// hasSettledParent tells that an app which took itself for leaving is to stay after all.
func (s survey) hasSettledParent(ks *kustomizev1.Kustomization) bool {
	return slices.ContainsFunc(app.ParentKeys(ks), func(key types.NamespacedName) bool {
		if s.all[key] == nil {
			return false
		}
		progress, seen := s.progress(s.all[key])
		return seen && progress.Stage == rollout.Healthy
	})
}

// leavers are the source's apps that are deleted, and have objects left to delete.
func (s survey) leavers() (sightings []sighting) {
	for key, ks := range s.all {
		if ks.DeletionTimestamp.IsZero() || !app.Uses(ks, s.source) || !slices.Contains(ks.Finalizers, kube.Finalizer) {
			continue
		}
		leaver := sighting{name: app.Name(key, s.namespace), generation: ks.Generation, leaving: true, seen: true}
		ready, held := kube.Current(ks, meta.ReadyCondition), kube.Current(ks, v1alpha1.PruneHeldCondition)
		switch pending := kube.Current(ks, v1alpha1.PrunePendingCondition); {
		case ready.Reason == meta.PruneFailedReason:
			leaver.Stage, leaver.Cause = rollout.Failed, ready.Message
		case held.Status == metav1.ConditionTrue:
			leaver.Stage, leaver.Cause, leaver.Fingerprint = rollout.Failed, held.Message, s.revision
		case pending.Reason == v1alpha1.HandOverReason:
			continue // The new owners speak for what is left.
		default:
			leaver.AwaitsOthers = pending.Status == metav1.ConditionTrue
		}
		sightings = append(sightings, leaver)
	}
	slices.SortFunc(sightings, byName)
	return sightings
}

func byName(a, b sighting) int { return cmp.Compare(a.name, b.name) }

func (s survey) progress(ks *kustomizev1.Kustomization) (rollout.Progress, bool) {
	progress, ok := s.board.Of(ks)
	if !s.shard.Has(ks) {
		progress, ok = progressInStatus(ks)
	}
	return progress, ok && progress.Revision == s.revision
}

// progressInStatus is all that can be known of an app of another shard.
func progressInStatus(ks *kustomizev1.Kustomization) (rollout.Progress, bool) {
	ready, healthy := kube.Current(ks, meta.ReadyCondition), kube.Current(ks, meta.HealthyCondition)
	progress := rollout.Progress{Revision: ks.Status.LastAttemptedRevision, Fingerprint: ready.Reason}
	// With these reasons the history is of an older render, so the app counts as affected.
	unrendered := []string{meta.BuildFailedReason, meta.ArtifactFailedReason, meta.DependencyNotReadyReason}
	if last := ks.Status.History.Latest(); last != nil && !slices.Contains(unrendered, ready.Reason) {
		progress.Fingerprint = last.Digest
	}
	switch held := kube.Current(ks, v1alpha1.PruneHeldCondition); {
	case ready.Reason == meta.DependencyNotReadyReason:
		progress.Blocked, progress.Cause = true, ready.Message
	case ready.Status == metav1.ConditionFalse:
		progress.Stage, progress.Cause = rollout.Failed, ready.Message
	case ready.Status != metav1.ConditionTrue:
		return progress, false // The history is not written until there is an outcome.
	case healthy.Status == metav1.ConditionFalse:
		progress.Stage, progress.Cause = rollout.Failed, healthy.Message
	case held.Status == metav1.ConditionTrue:
		progress.Stage, progress.Cause, progress.Fingerprint = rollout.Failed, held.Message, progress.Revision
	case app.IsPruning(ks):
		progress.AwaitsOthers, progress.Fingerprint = true, progress.Revision
	case app.Shortfall(ks) != nil:
		progress.Stage, progress.Cause = rollout.Failed, app.Shortfall(ks).Message
	case healthy.Status != metav1.ConditionUnknown:
		progress.Stage = rollout.Healthy
	}
	return progress, true
}

// outlookOf follows the dependencies down, since a blocked app says the same
// whether they are on their way or have failed.
func (s survey) outlookOf(ctx context.Context, ks *kustomizev1.Kustomization, known map[*kustomizev1.Kustomization]outlook) outlook {
	if result, ok := known[ks]; ok {
		return result
	}
	known[ks] = hopeless // That is the answer if a cycle leads back here.
	result := over
	for i, key := range app.DependencyKeys(ks) {
		dependency := s.all[key]
		switch expr := ks.Spec.DependsOn[i].ReadyExpr; {
		case dependency == nil:
			result = hopeless
		case expr == "" && app.IsReadyFor(dependency, snapshot.Git(s.source), s.revision):
		case expr == "":
			result = max(result, s.outlookFor(ctx, dependency, known))
		default:
			if met, _ := s.tenancy.MeetsReadyExpr(ctx, expr, ks, dependency); !met {
				result = max(result, s.outlookFor(ctx, dependency, known))
			}
		}
	}
	known[ks] = result
	return result
}

// outlookFor judges a dependency that is in the way.
func (s survey) outlookFor(ctx context.Context, dependency *kustomizev1.Kustomization, known map[*kustomizev1.Kustomization]outlook) outlook {
	_, seen := s.progress(dependency)
	ready := kube.Current(dependency, meta.ReadyCondition)
	switch {
	case dependency.Spec.Suspend, app.IsReadyFor(dependency, snapshot.Git(s.source), s.revision):
		return hopeless // It is as ready as it will get.
	case ready.Status != metav1.ConditionFalse, app.Uses(dependency, s.source) && !seen && ready.Reason != acl.AccessDeniedReason:
		return open
	case ready.Reason == meta.DependencyNotReadyReason:
		return max(open, s.outlookOf(ctx, dependency, known))
	default:
		return hopeless
	}
}
