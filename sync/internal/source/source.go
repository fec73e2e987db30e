// Package source answers an app's questions about its source, whatever the kind: what it
// offers now, and what its history says. The packages beneath it fetch and store the files.
package source

import (
	"cmp"
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Sources is the one place where the kinds of source are told apart.
type Sources struct {
	Snapshots *snapshot.Registry
	// Cache is the manager's.
	Cache cache.Cache
	Git   gitrepo.Access
	// Pulled has those of HelmRepository, HelmChart and OCIRepository that the cache can hold.
	Pulled sets.Set[string]
	// Outputs is nil unless this process serves ArtifactGenerators. IsConfined keeps those to the
	// sources of their own namespace, and ArtifactLimits bound what each makes.
	Outputs        *Outputs
	IsConfined     bool
	ArtifactLimits artifact.Limits
}

// Availability says whether a source has files to offer, and if not, why.
type Availability int

// The availabilities.
const (
	// Opening is a source whose files this process is about to have.
	Opening Availability = iota
	// Fetching is one that has yet to fetch anything, or what its new spec names.
	Fetching
	Available
	Failing
	NotFound
)

// An Offer is what a source has for its apps now.
type Offer struct {
	Availability Availability
	// Snapshot is zero unless the source is Available.
	snapshot.Snapshot
	// Problem is a sentence about a source that is Failing or NotFound.
	Problem string
	// Generated is zero unless the files are a generator's, or would be. View is zero unless
	// the revision is that of a source behind that.
	Generated Generated
	View      generator.View
}

// Offer returns the source's newest snapshot, or why there is none.
func (s Sources) Offer(ctx context.Context, src snapshot.Source) Offer {
	return s.Now(ctx).Offer(ctx, src)
}

func (s Sources) offerOfFetched(ctx context.Context, src snapshot.Source) Offer {
	unavailable := func(availability Availability, why string) Offer {
		return Offer{Availability: availability, Problem: "source " + src.String() + " " + why}
	}
	entry := s.Snapshots.Entry(src)
	var repository sourcev1.GitRepository
	var object client.Object = &repository
	pulled := s.newPulled(src.Kind)
	if pulled != nil {
		object = pulled
	}
	if src.IsGit() || pulled != nil {
		if err := s.Cache.Get(ctx, src.NamespacedName, object, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
			return unavailable(NotFound, "not found")
		} else if err != nil {
			return unavailable(Failing, "cannot be read: "+err.Error())
		}
		if entry.UID != object.GetUID() {
			entry = snapshot.Entry{}
		}
	}
	if pulled != nil && entry.Generation < pulled.GetGeneration() {
		if kube.Current(pulled, sourcev1.ArtifactInStorageCondition).Status == metav1.ConditionTrue {
			return Offer{Availability: Opening}
		}
		return Offer{Availability: Fetching}
	}
	switch ready := kube.Current(&repository, meta.ReadyCondition); {
	case entry.Missing:
		return unavailable(NotFound, entry.Problem)
	case entry.Problem != "":
		return unavailable(Failing, entry.Problem)
	case entry.Files != nil:
		return Offer{Availability: Available, Snapshot: entry.Snapshot}
	case !src.IsGit():
		return Offer{Availability: Opening}
	case ready.Status == metav1.ConditionFalse && !gitrepo.IsStored(&repository):
		return unavailable(Failing, "has no artifact: "+ready.Message)
	case repository.Status.Artifact != nil:
		return Offer{Availability: Opening}
	case repository.Spec.Suspend:
		return unavailable(Failing, "is suspended and has no artifact")
	default:
		return Offer{Availability: Fetching}
	}
}

// RevisionFor returns the revision that a GitRepository or an OCIRepository has stored for a generation of
// its spec, or at which it is suspended. It is empty until then.
func (s Sources) RevisionFor(ctx context.Context, src snapshot.Source, generation int64) string {
	var repository sourcev1.GitRepository
	var pulled sourcev1.OCIRepository
	var object kube.Object = &repository
	if !src.IsGit() {
		object = &pulled
	}
	if !src.IsGit() && !s.Pulled.Has(src.Kind) || s.Cache.Get(ctx, src.NamespacedName, object, client.UnsafeDisableDeepCopy) != nil {
		return ""
	}
	isSettled := repository.Spec.Suspend || pulled.Spec.Suspend || kube.Current(object, meta.ReadyCondition).Status == metav1.ConditionTrue
	if stored := cmp.Or(repository.Status.Artifact, pulled.Status.Artifact); stored != nil && isSettled && object.GetGeneration() >= generation {
		return stored.Revision
	}
	return ""
}

// IsGone reports whether a source does not exist, or is terminating. It is false for a kind that the cache lacks.
func (s Sources) IsGone(ctx context.Context, src snapshot.Source) bool {
	switch pulled := s.newPulled(src.Kind); {
	case pulled != nil:
		return s.isGone(ctx, src, pulled)
	case src.IsGit():
		return s.isGone(ctx, src, &sourcev1.GitRepository{})
	default:
		return src.Kind == sourcev1.HelmRepositoryKind && s.Pulled.Has(src.Kind) && s.isGone(ctx, src, &sourcev1.HelmRepository{})
	}
}

// isGone also reads the source.
func (s Sources) isGone(ctx context.Context, src snapshot.Source, into client.Object) bool {
	return apierrors.IsNotFound(s.Cache.Get(ctx, src.NamespacedName, into, client.UnsafeDisableDeepCopy)) || into.GetDeletionTimestamp() != nil
}

// newPulled returns an object of a kind whose entries name a generation, or nil.
func (s Sources) newPulled(kind string) kube.Object {
	switch {
	case kind == sourcev1.OCIRepositoryKind && s.Pulled.Has(kind):
		return &sourcev1.OCIRepository{}
	case kind == sourcev1.HelmChartKind && s.Pulled.Has(kind):
		return &sourcev1.HelmChart{}
	default:
		return nil
	}
}

// OnStatusChange calls notify when a source's Offer may have changed without a new snapshot.
// notify must not block.
func (s Sources) OnStatusChange(ctx context.Context, notify func(snapshot.Source)) error {
	err := s.watch(ctx, sourcev1.GitRepositoryKind, &sourcev1.GitRepository{}, differsInReadiness, notify)
	for kind := range s.Pulled {
		if object := s.newPulled(kind); object != nil && err == nil {
			err = s.watch(ctx, kind, object, differsInReadiness, notify)
		}
	}
	if s.Outputs != nil && err == nil {
		// The object says whose an artifact is.
		err = s.watch(ctx, sourcev1.ExternalArtifactKind, &sourcev1.ExternalArtifact{}, differsInReadiness, notify)
	}
	return err
}

func (s Sources) watch(ctx context.Context, kind string, object client.Object, differs func(was, is kube.Object) bool, notify func(snapshot.Source)) error {
	informer, err := s.Cache.GetInformer(ctx, object)
	if err != nil {
		return err
	}
	changed := func(obj any) {
		if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
			notify(snapshot.Source{Kind: kind, NamespacedName: name.AsNamespacedName()})
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		DeleteFunc: changed,
		UpdateFunc: func(before, after any) {
			was, wasSource := before.(kube.Object)
			is, isSource := after.(kube.Object)
			if wasSource && isSource && differs(was, is) {
				changed(is)
			}
		},
	})
	return err
}

// readiness is what of a source can change its Offer.
type readiness struct {
	generation int64
	status     metav1.ConditionStatus
	reason     string
	stored     bool
}

func differsInReadiness(was, is kube.Object) bool { return readinessOf(was) != readinessOf(is) }

func readinessOf(source kube.Object) readiness {
	repository, isGit := source.(*sourcev1.GitRepository)
	if !isGit {
		return readiness{generation: source.GetGeneration()} // Its entry tells the rest.
	}
	ready := kube.Current(repository, meta.ReadyCondition)
	return readiness{repository.Generation, ready.Status, ready.Reason, gitrepo.IsStored(repository)}
}
