package source

import (
	"context"
	"errors"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// owns is false of a source that Flux's source-controller or another shard reconciles.
func (r *reconciler) owns(source client.Object) bool { return !r.ReadOnly && r.Shard.Has(source) }

// shadow publishes what another controller has put in a source's status, and writes nothing.
func (r *reconciler) shadow(ctx context.Context, source *sourcev1.GitRepository) error {
	key, offered := client.ObjectKeyFromObject(source), source.Status.Artifact
	if needed, err := r.isNeeded(ctx, source); err != nil {
		return err
	} else if !needed || offered == nil {
		r.forget(key)
		return r.Git.Mirrors.Release(holder(source))
	}
	if snap, ok := r.Snapshots.Current(source); ok && snap.Digest == offered.Digest && snap.Revision == offered.Revision {
		r.Snapshots.Publish(snapshot.Git(key), source.UID, snap)
		return nil
	}

	fromGit := offered.URL == "" || r.PreferGit && gitrepo.Unsupported(source) == ""
	var snap snapshot.Snapshot
	var err error
	if fromGit {
		snap, err = r.mirror(ctx, source)
	} else {
		snap, err = artifact.Download(ctx, offered, r.ArtifactLimits)
	}
	if err != nil {
		if !isMomentary(err) && ctx.Err() == nil {
			r.Snapshots.Fail(snapshot.Git(key), source.UID, "has an artifact that cannot be used: "+err.Error())
		}
		return err
	}
	r.Snapshots.Publish(snapshot.Git(key), source.UID, snap)
	if !fromGit {
		// With the commit in the mirror, history and previews fetch only what is new.
		if _, err := r.mirror(ctx, source); err != nil {
			ctrl.LoggerFrom(ctx).V(1).Info("The repository is not mirrored", "cause", err.Error())
		}
	}
	return nil
}

// mirror makes the files of a source's artifact from Git.
func (r *reconciler) mirror(ctx context.Context, source *sourcev1.GitRepository) (snapshot.Snapshot, error) {
	ref, err := pinned(source)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	got, err := r.fetch(ctx, source, ref, gitrepo.Observed(source))
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	offered := source.Status.Artifact
	return snapshot.Snapshot{Files: got.Files, Revision: offered.Revision, Digest: offered.Digest}, r.Git.Mirrors.Keep(holder(source), got.Checkout)
}

func (r *reconciler) isNeeded(ctx context.Context, source *sourcev1.GitRepository) (bool, error) {
	if r.Shard.Has(source) {
		return true, nil
	}
	key := client.ObjectKeyFromObject(source)
	var apps kustomizev1.KustomizationList
	includers, err := r.includers(ctx, key)
	err = errors.Join(err, r.Git.Sources.List(ctx, &apps, client.UnsafeDisableDeepCopy))
	return len(includers) > 0 || slices.ContainsFunc(apps.Items, func(ks kustomizev1.Kustomization) bool {
		return r.Shard.Has(&ks) && app.Uses(&ks, key)
	}), err
}
