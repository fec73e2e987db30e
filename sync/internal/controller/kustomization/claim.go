package kustomization

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// standing is what passes remember of the app's claim.
type standing struct {
	handover.Claim

	// asked is the generation and the render that Since speaks of.
	asked string
	// applied is the digest of the last set that was applied whole.
	applied string
	// isParent is set if the set has Kustomizations for this cluster.
	isParent bool
	// homeless tells of an object of the set that may be any of its namesakes.
	homeless string
	// moving are the IDs of the stale objects that wait for a new owner.
	moving sets.Set[string]
}

// claim tells the other apps what this one renders, before it applies or waits.
func (p *pass) claim(set *apply.Set, blocked bool) {
	s := p.restate()
	if set != s.Set {
		s.homeless = p.memory.secrets.Hide(p.Homeless(set))
		s.isParent = p.ks.Spec.KubeConfig == nil && slices.ContainsFunc(set.Refs(), func(ref cluster.Ref) bool { return ref.GVK.GroupKind() == app.Kind })
	}
	if last := p.ks.Status.History.Latest(); s.applied == "" && last != nil && last.LastReconciledStatus == meta.ReconciliationSucceededReason {
		s.applied = last.Digest
	}
	s.Set, s.Broken, s.Firm, s.Blocked, s.Server = set, s.homeless, s.homeless != "", blocked, p.Client.Server()
	s.Unapplied = s.isParent && s.applied != set.Digest || blocked && len(references(p.ks)) > 0
	s.Shedding = p.isShedding()
	p.reconciler.claims.Publish(p.ks, s.Claim)
}

// claimNothing tells them why it is not known. The last render that succeeded still counts.
func (p *pass) claimNothing(cause string, firm, blocked bool) {
	if p.snapshot.Files == nil {
		return
	}
	isFirst, cause := p.memory.standing.asked == "", p.memory.secrets.Hide(cause)
	s := p.restate()
	if stored := p.before.Status.LastAttemptedRevision; isFirst && stored != "" && kube.Current(p.before, meta.ReadyCondition).Message == cause {
		s.Since = stored
	}
	s.Broken, s.Firm, s.Blocked, s.Shedding = cause, firm, blocked, false
	p.reconciler.claims.Publish(p.ks, s.Claim)
}

// restate drops from the claim what a new snapshot or render outdates.
func (p *pass) restate() *standing {
	s := &p.memory.standing
	if asked := fmt.Sprint(p.ks.Generation, " ", p.asked); asked != s.asked {
		s.asked, s.Since, s.Failed, s.Cleared = asked, p.offered, false, false
	}
	s.Snapshot, s.Secrets = p.snapshot.ID(), p.memory.secrets.Copy(s.Secrets)
	return s
}

// confirmClaim adds what became of a pass that rendered, once its status is stored.
func (p *pass) confirmClaim(result outcome) {
	s := &p.memory.standing
	if p.digest == "" {
		return
	}
	s.Failed, s.Shedding = !p.applied && result.state == failed, p.isShedding()
	if p.applied && s.applied != p.digest {
		s.applied, s.Version, s.Unapplied = p.digest, p.draft.Version(), false
	}
	p.reconciler.claims.Publish(p.ks, s.Claim)
}

// claimContested adds the objects that it would take from their owners.
func (p *pass) claimContested() {
	s, contested := &p.memory.standing, p.Ledger.Contested()
	if !p.applied && s.Contested != nil {
		contested = contested.Union(*s.Contested)
	}
	if s.Contested == nil && p.applied || s.Contested != nil && !s.Contested.Equal(contested) {
		s.Contested = &contested
		p.reconciler.claims.Publish(p.ks, s.Claim)
	}
}

// isShedding reports whether the inventory has an object that is to be deleted.
func (p *pass) isShedding() bool {
	for id, ref := range p.Inventory {
		if s := &p.memory.standing; p.ks.Spec.Prune && !s.Set.Has(ref) && !s.moving.Has(id) {
			return true
		}
	}
	return false
}

// isLeaving reports whether the app's parent is about to delete it. It is then left as it
// is, for the commit may have removed its folder too.
func (p *pass) isLeaving(ctx context.Context) bool {
	if !p.reconciler.claims.MayBeLeaving(ctx, p.ks) {
		return false
	}
	census, err := p.reconciler.claims.Census(ctx, p.ks)
	return err == nil && census.IsLeaving()
}

// arbitrator takes one census for a pass, and none unless an object has another owner.
func (p *pass) arbitrator(ctx context.Context) func(cluster.Ref, cluster.Owner) apply.Stance {
	take := sync.OnceValues(func() (*handover.Census, error) { return p.reconciler.claims.Census(ctx, p.ks) })
	return func(ref cluster.Ref, owner cluster.Owner) apply.Stance {
		census, err := take()
		if err != nil {
			return apply.Undecided
		}
		return census.Stance(ref, owner)
	}
}
