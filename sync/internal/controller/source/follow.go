package source

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A foreignArtifact is what another controller has put in the status of a source.
type foreignArtifact struct {
	*meta.Artifact

	source snapshot.Source
	uid    types.UID
	// generation is zero for a GitRepository.
	generation int64
}

// A loader gets the files of an artifact.
type loader func(context.Context, *meta.Artifact) (snapshot.Snapshot, error)

// follow publishes another controller's artifact, or why it cannot be used, and writes
// nothing to the cluster. It loads only an artifact that is not the published one.
func follow(ctx context.Context, snapshots *snapshot.Registry, a foreignArtifact, load loader) (loaded bool, err error) {
	if last := snapshots.Entry(a.source); last.Files != nil && last.UID == a.uid && last.Digest == a.Digest && last.Revision == a.Revision {
		snapshots.Answer(a.source, snapshot.Entry{Snapshot: last.Snapshot, UID: a.uid, Generation: a.generation}) // This ends a failure.
		return false, nil
	}
	snap, err := load(ctx, a.Artifact)
	switch {
	case err == nil:
		snapshots.Answer(a.source, snapshot.Entry{Snapshot: snap, UID: a.uid, Generation: a.generation})
	case !isRetryLater(err) && ctx.Err() == nil:
		snapshots.Fail(a.source, a.uid, fmt.Sprintf("has an artifact that cannot be used: %v", err))
	}
	return err == nil, err
}

func (o Options) download(ctx context.Context, a *meta.Artifact) (snapshot.Snapshot, error) {
	return artifact.Download(ctx, a, o.ArtifactLimits)
}

// owns is false of a source that Flux's source-controller or another shard reconciles.
func (o Options) owns(source client.Object) bool { return !o.ReadOnly && o.Shard.Has(source) }

// followGit follows a GitRepository that this process does not own. It runs in the queue
// of those that it does, so that a source which changes shards never has two publishers.
func (r *reconciler) followGit(ctx context.Context, source *sourcev1.GitRepository) error {
	key := client.ObjectKeyFromObject(source)
	if needed, err := r.isNeeded(ctx, source); err != nil {
		return err
	} else if !needed || source.Status.Artifact == nil {
		r.forget(key)
		return r.Git.Mirrors.Release(owner(source))
	}

	foreign := foreignArtifact{source.Status.Artifact, snapshot.Git(key), source.UID, 0}
	if foreign.URL == "" || r.PreferGit && !identity.IsCloud(source.Spec.Provider) {
		_, err := follow(ctx, r.Snapshots, foreign, func(ctx context.Context, _ *meta.Artifact) (snapshot.Snapshot, error) {
			return r.checkOutArtifact(ctx, source)
		})
		return err
	}
	loaded, err := follow(ctx, r.Snapshots, foreign, r.download)
	if loaded {
		// With the commit in the mirror, history and previews fetch only what is new.
		if _, err := r.checkOutArtifact(ctx, source); err != nil {
			ctrl.LoggerFrom(ctx).V(1).Info("The repository is not mirrored", "cause", err.Error())
		}
	}
	return err
}

// checkOutArtifact makes the files of a source's artifact from Git.
func (r *reconciler) checkOutArtifact(ctx context.Context, source *sourcev1.GitRepository) (snapshot.Snapshot, error) {
	ref, err := pinned(source)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	got, err := r.fetch(ctx, source, ref, gitrepo.Observed(source))
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	a := source.Status.Artifact
	return snapshot.Snapshot{Files: got.Files, Revision: a.Revision, Digest: a.Digest}, r.Git.Mirrors.Keep(owner(source), got.Checkout)
}

// isNeeded reports whether anything in this process reads a GitRepository's files.
func (r *reconciler) isNeeded(ctx context.Context, source *sourcev1.GitRepository) (bool, error) {
	if r.Shard.Has(source) {
		return true, nil
	}
	key := client.ObjectKeyFromObject(source)
	if includers, err := r.includers(ctx, key); err != nil || len(includers) > 0 || len(r.chartsOf(ctx, snapshot.Git(key))) > 0 {
		return err == nil, err
	}
	return r.isInUse(ctx, snapshot.Git(key))
}
