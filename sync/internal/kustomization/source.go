package kustomization

import (
	"context"
	"time"

	"github.com/fluxcd/pkg/apis/acl"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
)

func isStored(repository *sourcev1.GitRepository) bool {
	return apimeta.IsStatusConditionTrue(repository.Status.Conditions, sourcev1.ArtifactInStorageCondition)
}

// source returns the snapshot to render, or else the reason why there is none.
func (p *pass) source(ctx context.Context) (snapshot.Snapshot, outcome, bool) {
	key := app.SourceKey(p.ks)
	name := p.ks.Spec.SourceRef.Kind + "/" + key.String()
	unavailable := func(why string) (snapshot.Snapshot, outcome, bool) {
		return snapshot.Snapshot{}, outcome{state: failed, reason: meta.ArtifactFailedReason, message: "source " + name + " " + why}, false
	}
	if err := p.reconciler.CheckSource(p.ks); err != nil {
		return snapshot.Snapshot{}, stall(acl.AccessDeniedReason, err.Error()), false
	}
	if p.ks.Spec.SourceRef.Kind != sourcev1.GitRepositoryKind {
		return unavailable("is no GitRepository")
	}

	var repository sourcev1.GitRepository
	if err := p.reconciler.cache.Get(ctx, key, &repository); apierrors.IsNotFound(err) {
		return unavailable("not found")
	} else if err != nil {
		return unavailable("cannot be read: " + err.Error())
	}
	if snap, ok := p.reconciler.Snapshots.Current(key, repository.UID); ok {
		return snap, outcome{}, true
	}

	switch ready := record.Current(&repository, meta.ReadyCondition); {
	case ready.Status == metav1.ConditionFalse && !isStored(&repository):
		return unavailable("has no artifact: " + ready.Message)
	case repository.Status.Artifact != nil:
		// Lockstep has just started, and the snapshot is about to be opened.
		return snapshot.Snapshot{}, outcome{state: deferred}, false
	case repository.Spec.Suspend:
		return unavailable("is suspended and has no artifact")
	default:
		return snapshot.Snapshot{}, progress("Waiting for the first fetch of "+name, time.Time{}), false
	}
}
