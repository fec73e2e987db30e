package kustomization

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// observe logs where Lockstep would do otherwise than the controller that has a
// Kustomization, once that one has come to a result.
func (r *reconciler) observe(ctx context.Context, d *draft) (time.Time, error) {
	p, err := r.newPass(d)
	if err != nil || p.ks.Spec.Suspend || !p.ks.DeletionTimestamp.IsZero() {
		return time.Time{}, err
	}
	differences, settled := p.compare(ctx)
	if p.Watches != nil {
		p.Watches.Retain(p.Owner, p.Inventory.Scopes())
	}
	switch {
	case !settled:
	case len(differences) == 0:
		p.note(ctx, "Lockstep agrees with Flux", "", "")
	default:
		p.note(ctx, "Lockstep differs from Flux", "differences", strings.Join(differences, "; "))
	}
	return p.memory.sweepAt, nil
}

// note logs a result, with its detail under a key, unless it is the same as the last.
func (p *pass) note(ctx context.Context, message, key, detail string) {
	said := fmt.Sprint(p.revision, message, detail)
	if said == p.memory.observed || ctx.Err() != nil {
		return
	}
	p.memory.observed = said
	logger := log.FromContext(ctx).WithValues("revision", p.revision)
	if detail != "" {
		logger = logger.WithValues(key, p.presentable(detail))
	}
	logger.Info(message)
}

func (p *pass) compare(ctx context.Context) (differences []string, settled bool) {
	if message := app.Unsupported(p.ks); message != "" {
		return []string{"would stall: " + message}, true
	}
	theirs := kube.Current(p.ks, meta.ReadyCondition)
	applied := theirs.Status == metav1.ConditionTrue || theirs.Reason == meta.HealthCheckFailedReason
	if !applied && (theirs.Status != metav1.ConditionFalse || theirs.Reason == meta.DependencyNotReadyReason) {
		return nil, false
	}
	// To fail where Flux fails is to agree.
	fails := func(cause string) ([]string, bool) {
		if applied {
			return []string{"would fail: " + cause}, true
		}
		return nil, true
	}

	snap, lack, ok := p.source(ctx)
	switch p.revision = snap.Revision; {
	case lack.state == failed && applied && !app.Source(p.ks).IsGit():
		// Its URL is one of the cluster's, which a machine outside cannot reach.
		p.note(ctx, "Lockstep cannot compare", "cause", lack.message)
		return nil, false
	case lack.state == failed, lack.state == stalled:
		return fails(lack.message)
	case !ok, snap.Revision != p.ks.Status.LastAttemptedRevision:
		return nil, false
	}
	p.memory.see(snap)
	if err := cmp.Or(p.memory.specErr, p.connect(ctx)); err != nil {
		return fails(err.Error())
	}
	set, err := p.render(ctx, snap)
	if err != nil {
		return fails(err.Error())
	}
	if differences = p.Compare(ctx, set, p.ks.Spec.Prune); applied {
		return differences, true
	}
	if slices.ContainsFunc(differences, func(difference string) bool { return strings.HasPrefix(difference, "would fail") }) {
		return nil, true
	}
	return append([]string{"would not fail with " + theirs.Reason}, differences...), true
}
