package kustomization

import (
	"context"
	"time"

	"github.com/fluxcd/pkg/apis/acl"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// source returns the snapshot to render, or else the reason why there is none.
func (p *pass) source(ctx context.Context) (snapshot.Snapshot, outcome, bool) {
	if err := p.reconciler.CheckSource(p.ks); err != nil {
		return snapshot.Snapshot{}, stall(acl.AccessDeniedReason, err.Error()), false
	}
	source := app.Source(p.ks)
	entry := p.reconciler.Snapshots.Entry(source)
	var repository sourcev1.GitRepository
	if source.IsGit() {
		if err := p.reconciler.cache.Get(ctx, source.NamespacedName, &repository); apierrors.IsNotFound(err) {
			return snapshot.Snapshot{}, unavailable(source, "not found"), false
		} else if err != nil {
			return snapshot.Snapshot{}, unavailable(source, "cannot be read: "+err.Error()), false
		}
		if entry.UID != repository.UID {
			entry = snapshot.Entry{}
		}
	}
	switch {
	case entry.Trouble != "":
		return snapshot.Snapshot{}, unavailable(source, entry.Trouble), false
	case entry.Files != nil:
		return entry.Snapshot, outcome{}, true
	case source.IsGit():
		return snapshot.Snapshot{}, withoutSnapshot(source, &repository), false
	default:
		return snapshot.Snapshot{}, outcome{state: deferred}, false
	}
}

func unavailable(source snapshot.Source, why string) outcome {
	return outcome{state: failed, reason: meta.ArtifactFailedReason, message: "source " + source.String() + " " + why}
}

func withoutSnapshot(source snapshot.Source, repository *sourcev1.GitRepository) outcome {
	switch ready := kube.Current(repository, meta.ReadyCondition); {
	case ready.Status == metav1.ConditionFalse && !gitrepo.IsStored(repository):
		return unavailable(source, "has no artifact: "+ready.Message)
	case repository.Status.Artifact != nil:
		// The snapshot is about to be opened.
		return outcome{state: deferred}
	case repository.Spec.Suspend:
		return unavailable(source, "is suspended and has no artifact")
	default:
		return progress("Waiting for the first fetch of "+source.String(), time.Time{})
	}
}
