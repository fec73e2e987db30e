package engine

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
)

// claim is an app's claim, and what the next is made from.
type claim struct {
	decide.Claim
	// fingerprint is what the app has been asked to be since Claim.Since.
	fingerprint string
	// appliedDigest is that of the last set that was applied whole.
	appliedDigest string
	// hasChildren is set if the objects include apps or generators of this cluster.
	hasChildren bool
	// missingNamespace describes an object that may be any of its namesakes.
	missingNamespace string
	// moving are the IDs of the stale objects that wait for their next owner.
	moving sets.Set[string]
}

// rendered is the claim that tells the other apps what this one renders, before it applies or waits.
func (c claim) rendered(j job, r rendering, secrets *secrets, blocked bool) claim {
	next := c.renewed(j, r)
	if r.set.Objects != next.Objects {
		next.missingNamespace = secrets.Hide(j.applier.MissingNamespace(r.set))
		next.hasChildren = slices.ContainsFunc(r.set.Objects.Refs(), func(ref cluster.Ref) bool {
			_, isApp := j.app.Child(ref)
			return isApp || !j.app.Remote && ref.GVK.GroupKind() == generator.Kind.GroupKind()
		})
	}
	if last := j.app.Status.History.Latest(); next.appliedDigest == "" && last != nil && last.LastReconciledStatus == meta.ReconciliationSucceededReason {
		next.appliedDigest = last.Digest
	}
	if next.fingerprint != c.fingerprint || next.Snapshot != c.Snapshot {
		next.Dropped = dropped(j, r.set.Objects)
	}
	next.Objects, next.Inputs, next.Server, next.Blocked = r.set.Objects, j.offer.View.Translate(r.inputs), j.applier.Client.Server(), blocked
	next.Error, next.Permanent, next.Missing = next.missingNamespace, next.missingNamespace != "", cluster.Ref{}
	next.Unapplied = next.hasChildren && next.appliedDigest != r.digest || blocked && len(j.app.References) > 0
	next.Pruning = next.hasToPrune(j.app, j.inventory)
	return next
}

// broken tells them why that is not known. The last render that succeeded still counts.
func (c claim) broken(j job, r rendering, secrets *secrets, blocked bool) claim {
	if j.offer.Availability != source.Available {
		return c
	}
	next := c.renewed(j, r)
	if stored := j.app.Progress(); c.fingerprint == "" && stored.Revision != "" && stored.Fingerprint == next.fingerprint {
		// It has been broken in just this way since before the restart.
		next.Since = stored.Revision
	}
	next.Error, next.Permanent, next.Blocked, next.Pruning = secrets.Hide(r.err.Error()), r.permanent, blocked, false
	next.Missing = r.missingReference()
	return next
}

// renewed drops from the claim what a new snapshot or render outdates.
func (c claim) renewed(j job, r rendering) claim {
	if fingerprint := j.app.Fingerprint(r.digest); fingerprint != c.fingerprint {
		c.fingerprint, c.Since, c.Failing, c.Allowed = fingerprint, j.offer.Revision, false, false
	}
	if c.Snapshot != j.offer.ID() {
		c.Dropped = nil
	}
	c.UID, c.Generation, c.Snapshot = j.app.Object.GetUID(), j.app.Generation(), j.offer.ID()
	return c
}

// dropped returns the objects that count towards the loss of the commit that renders some others.
// They include what an earlier commit dropped and the guard has yet to judge.
func dropped(j job, rendered *cluster.RefSet) *cluster.RefSet {
	var refs []cluster.Ref
	for id, ref := range j.inventory {
		if !j.app.Policy.Prune || rendered.Has(ref) || j.checkpoint.Hold.Objects.Has(id) || j.checkpoint.Protected.Has(id) {
			continue
		}
		seen, presence := j.applier.Watches.Lookup(cluster.Owned(ref.GVK), ref)
		if presence == cluster.Unknown || seen.Owner == j.app.Key && !seen.Spared && !seen.Disposable && seen.DeletedAt.IsZero() {
			refs = append(refs, ref)
		}
	}
	if len(refs) == 0 {
		return nil
	}
	return cluster.NewRefSet(refs)
}

// contesting adds the objects that the app would take from their owners. After an apply that
// failed they can only grow, since those owners go by them when they decide what to delete.
func (c claim) contesting(ids sets.Set[string], isApplied bool) claim {
	if !isApplied && c.Contested != nil {
		ids = ids.Union(*c.Contested)
	}
	if c.Contested == nil && isApplied || c.Contested != nil && !c.Contested.Equal(ids) {
		c.Contested = &ids
	}
	return c
}

// confirmed adds what became of an apply, once the app has a version whose status says so.
func (c claim) confirmed(a *app.App, r result, version string) claim {
	if r.prune.moving != nil {
		c.Allowed, c.moving = r.prune.isAllowed, r.prune.moving
	}
	c.Failing, c.Pruning = !r.apply.isComplete() && r.phase == failed, c.hasToPrune(a, r.inventory)
	if r.apply.isComplete() && c.appliedDigest != r.render.digest {
		c.appliedDigest, c.AppliedVersion, c.Unapplied = r.render.digest, version, false
	}
	return c
}

// hasToPrune reports whether an inventory has an object that is to be deleted.
func (c claim) hasToPrune(a *app.App, inventory cluster.Inventory) bool {
	for id, ref := range inventory {
		if a.Policy.Prune && !c.Objects.Has(ref) && !c.moving.Has(id) {
			return true
		}
	}
	return false
}
