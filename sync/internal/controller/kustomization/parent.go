package kustomization

import (
	"context"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// parentPatience bounds the wait for a parent, which may itself be waiting for
// a slow dependency, or even for this Kustomization.
const parentPatience = 30 * time.Second

// awaitParent lets a parent go first with a new commit, which may change this
// Kustomization's spec or variables, or remove it. A verdict reached before that
// would be false. Parent and child share a cache, so once the parent's status
// shows the commit applied, so does the child's spec.
func (p *pass) awaitParent(ctx context.Context) (outcome, bool) {
	deadline := p.memory.seenAt.Add(parentPatience)
	if p.ks.Status.LastAttemptedRevision == p.revision || time.Now().After(deadline) {
		return outcome{}, false
	}
	for _, key := range app.ParentKeys(p.ks) {
		if parent, err := p.dependency(ctx, key); err == nil && p.isAboutToApply(ctx, parent) {
			return outcome{state: deferred, wakeAt: deadline}, true
		}
	}
	return outcome{}, false
}

func (p *pass) isAboutToApply(ctx context.Context, parent *kustomizev1.Kustomization) bool {
	switch {
	case parent.Spec.Suspend, app.Source(parent) != app.Source(p.ks):
		return false
	case parent.Status.LastAttemptedRevision != p.revision, isApplying(parent):
		return true
	case kube.Current(parent, meta.ReadyCondition).Reason == meta.DependencyNotReadyReason:
		obstacle := p.gravestObstacle(ctx, parent)
		return obstacle == nil || obstacle.passing
	default:
		return false
	}
}

// isApplying reports whether the status was written between two stages, or for
// a spec that has since changed.
func isApplying(ks *kustomizev1.Kustomization) bool {
	ready := kube.Current(ks, meta.ReadyCondition)
	return ready.Status == "" || strings.HasPrefix(ready.Message, applyingMessage)
}
