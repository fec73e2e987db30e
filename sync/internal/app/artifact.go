package app

import (
	"cmp"
	"context"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Following says whether the apps of a generated artifact follow the commits that it is made from.
type Following int

// The ways of following.
const (
	// FollowNone is for a process that leaves the generators to Flux.
	FollowNone Following = iota
	FollowAll
	// FollowAsStored is for a command, which learns from each app's status who serves its generator.
	FollowAsStored
)

// Catalog knows the cluster's generators, unless those are not followed.
func (l Lister) Catalog(ctx context.Context) generator.Catalog {
	if l.Following == FollowNone {
		return generator.Catalog{}
	}
	return generator.CatalogOf(ctx, l.Reader, l.IsConfined)
}

// Generators returns those in the namespaces that some apps have their artifacts from.
func (l Lister) Generators(ctx context.Context, apps []*App) (all []generator.Generator) {
	namespaces, catalog := sets.New[string](), l.Catalog(ctx)
	for _, a := range apps {
		for _, key := range a.Lineage.Generators {
			namespaces.Insert(key.Namespace)
		}
	}
	for _, namespace := range sets.List(namespaces) {
		all = append(all, catalog.In(namespace)...)
	}
	return all
}

// follow links an app that has just been described to the source behind its artifact. catalog is
// called only for an app that has one.
func (l Lister) follow(a *App, catalog func() generator.Catalog) *App {
	isFluxs := l.Following == FollowAsStored && a.Status.LastAttemptedRevision != "" && a.Status.Followed == (snapshot.Source{})
	if l.Following != FollowNone && !isFluxs && generator.IsArtifact(a.Named()) {
		a.Follow(catalog())
	}
	return a
}

// Follow gives a new App the lineage of its artifact and, unless it is a release, the source whose
// commits reach it that way. It keeps that source when its artifact goes, so that the commit
// which did that is at fault, and other apps mind what it may be about to render.
func (a *App) Follow(catalog generator.Catalog) {
	named := a.Named()
	if a.Lineage = catalog.LineageOf(named); a.IsRelease() || a.Lineage.IsDisabled {
		return
	}
	followed := a.Lineage.Followed
	if last := a.Status.Followed; !a.Lineage.IsGenerated() && !catalog.IsForeign(named) && (!catalog.IsConfined || last.Namespace == a.Namespace) {
		followed = last
	}
	if followed != (snapshot.Source{}) {
		a.Source, a.Artifact = followed, named
	}
}

// Named is the source that the app's spec takes its files or its chart from.
func (a *App) Named() snapshot.Source { return cmp.Or(a.Chart, a.Artifact, a.Source) }

// HasArtifact reports whether the app gets the commits of its Source through a generator.
func (a *App) HasArtifact() bool { return a.Artifact != snapshot.Source{} }

// LineageIDs are the inventory IDs of the generators behind the app, and of their sources.
func (a *App) LineageIDs() (ids []string) {
	for _, key := range a.Lineage.Generators {
		ids = append(ids, cluster.Ref{GVK: generator.Kind, Namespace: key.Namespace, Name: key.Name}.ID())
	}
	for _, source := range a.Lineage.Sources {
		ids = append(ids, SourceRef(source).ID())
	}
	return ids
}

// SourceRef names a source's object.
func SourceRef(source snapshot.Source) cluster.Ref {
	return cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(source.Kind), Namespace: source.Namespace, Name: source.Name}
}

// SourceOf is the reverse of SourceRef.
func SourceOf(ref cluster.Ref) snapshot.Source {
	return snapshot.Source{Kind: ref.GVK.Kind, NamespacedName: types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}}
}

// WithCommits is for a status that has just been read from Flux's fields. Those name the revisions
// of an app's artifact, and its checkpoint names the commits. The result has the commits in their place.
func (s Status) WithCommits() Status {
	checkpoint, _ := v1alpha1.ReadCheckpoint(s.Conditions) // A damaged one stalls the app.
	if f := checkpoint.Followed; f.Kind != "" {
		s.Followed = snapshot.Source{Kind: f.Kind, NamespacedName: types.NamespacedName{Namespace: f.Namespace, Name: f.Name}}
		s.AttemptedArtifact, s.LastAttemptedRevision = s.LastAttemptedRevision, f.Attempted
		s.AppliedArtifact, s.LastAppliedRevision = s.LastAppliedRevision, f.Applied
	}
	return s
}

// Commits is what the checkpoint must have for [Status.WithCommits].
func (s Status) Commits() v1alpha1.Followed {
	if s.Followed == (snapshot.Source{}) {
		return v1alpha1.Followed{}
	}
	return v1alpha1.Followed{Kind: s.Followed.Kind, Namespace: s.Followed.Namespace, Name: s.Followed.Name, Attempted: s.LastAttemptedRevision, Applied: s.LastAppliedRevision}
}
