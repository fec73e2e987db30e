package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// Leftovers are the objects of an inventory that are no longer rendered, as the cluster has them.
type Leftovers struct {
	// Stale exist, and are not terminating. They are in the order of applying.
	Stale []cluster.Ref
	// Live has what is known of those, by ID.
	Live map[string]decide.Live
	// Gone have nothing left to delete.
	Gone        []cluster.Ref
	Terminating Terminating
	// Misnamed are the objects that some of those stand for, in an inventory of Flux's.
	Misnamed []cluster.Ref
}

// Terminating has the objects that are deleted, and still there.
type Terminating map[cluster.Ref]Termination

// A Termination is when an object was deleted, and the finalizers that keep it.
type Termination struct {
	Since      time.Time
	Finalizers string
}

// Inspect looks at objects that are no longer rendered. It reads only those for which a watch
// cannot vouch.
func (a Applier) Inspect(ctx context.Context, refs []cluster.Ref) Leftovers {
	removals := newRemovals(refs)
	applied := a.Ledger.uids()
	inParallel(removals, func(r *removal) {
		seen, presence := a.Watches.Lookup(cluster.Owned(r.ref.GVK), r.ref)
		if presence == cluster.Present && seen.Owner == a.Owner && !seen.Spared && !seen.Spent() && !applied.Has(seen.UID) && !a.Protection.mayKeep(r.ref) {
			r.facts, r.deletedAt, r.finalizers = decide.LiveOf(seen), seen.DeletedAt, seen.Finalizers
		} else {
			_, _ = a.examine(ctx, r, applied) // Delete meets the same error, and reports it.
			a.findMisnamed(ctx, r)
		}
	})

	found := Leftovers{Live: map[string]decide.Live{}, Terminating: Terminating{}}
	scopes := sets.New[cluster.Scope]()
	for _, r := range removals {
		switch {
		case r.gone:
			found.Gone, found.Misnamed = append(found.Gone, r.listed), append(found.Misnamed, r.misnamed...)
			a.Watches.Forget(r.ref)
			continue
		case !r.deletedAt.IsZero():
			found.Terminating[r.listed] = Termination{r.deletedAt, r.finalizers}
		default:
			found.Stale = append(found.Stale, r.listed)
		}
		found.Live[r.listed.ID()] = r.facts
		// The watch tells when it has gone, or changed hands.
		if !r.facts.NotServed {
			scopes.Insert(cluster.Owned(r.ref.GVK))
		}
	}
	a.Watches.Open(ctx, a.Owner, scopes)
	return found
}

// Pruned is what Delete came to.
type Pruned struct {
	Changes []Change
	// Gone need no place in the inventory any more.
	Gone        []cluster.Ref
	Terminating Terminating
	// Awaited, unless Until is zero, is a terminating object that the other deletions wait for.
	Awaited cluster.Ref
	Until   time.Time
}

// Delete deletes objects in the reverse of their order, in waves. It stops at a wave while an
// object of an earlier one has been terminating for less than patience. Each object is read
// afresh, and stays if it is no longer the app's to delete.
func (a Applier) Delete(ctx context.Context, refs []cluster.Ref, terminating Terminating, patience time.Duration) (Pruned, error) {
	var waves [waveCount][]*removal
	for _, r := range slices.Backward(newRemovals(refs)) {
		waves[waveOf(r.ref)] = append(waves[waveOf(r.ref)], r)
	}
	done := Pruned{Terminating: Terminating{}}
	maps.Copy(done.Terminating, terminating)
	applied := a.Ledger.uids()
	for wave, removals := range waves {
		if len(removals) == 0 {
			continue
		}
		if done.Awaited, done.Until = done.Terminating.before(wave, patience, a.Clock.Now()); !done.Until.IsZero() {
			break
		}
		for sameKind := range byKind(removals, func(r *removal) cluster.Ref { return r.ref }) {
			inParallel(sameKind, func(r *removal) {
				r.err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return a.delete(a.unlogged(ctx, r.ref, a.Owner), r, applied) })
			})
		}
		if err := a.account(&done, removals); err != nil {
			return done, err
		}
	}
	return done, nil
}

func (a Applier) account(done *Pruned, removals []*removal) error {
	var problems []error
	for _, r := range removals {
		if r.deleted {
			done.Changes = append(done.Changes, Change{Ref: r.ref, Action: Deleted})
		}
		switch {
		case r.err != nil:
			problems = append(problems, &ObjectError{r.ref, fmt.Sprintf("deleting %s: %s", r.ref, a.describeError(r.ref, r.err))})
		case r.gone, r.deletedAt.IsZero():
			done.Gone = append(done.Gone, r.listed)
			a.Watches.Forget(r.ref)
		default:
			done.Terminating[r.listed] = Termination{r.deletedAt, r.finalizers}
		}
	}
	return joinProblems(problems)
}

// removal is one stale object's way out of the inventory.
type removal struct {
	// listed is the object as the inventory has it, and ref as the cluster does.
	listed, ref cluster.Ref
	// misnamed are the app's objects that Flux lists under the ID of this one, which is gone.
	misnamed []cluster.Ref

	facts      decide.Live
	gone       bool
	deleted    bool      // Just now.
	deletedAt  time.Time // If it is the app's, and terminating.
	finalizers string
	err        error
}

func newRemovals(refs []cluster.Ref) []*removal {
	removals := make([]*removal, len(refs))
	for i, ref := range refs {
		removals[i] = &removal{listed: ref, ref: ref}
	}
	return removals
}

// examine reads a stale object afresh, and returns it if the app may delete it.
func (a Applier) examine(ctx context.Context, r *removal, applied sets.Set[types.UID]) (*unstructured.Unstructured, error) {
	_, presence := a.Watches.Lookup(cluster.Owned(r.ref.GVK), r.ref)
	live, err := a.Client.GetAnyVersion(ctx, r.ref)
	if apimeta.IsNoMatchError(err) {
		// Only with its CRD does an object go. While that is in doubt, it is there.
		if defined, unknown := a.Client.IsDefined(ctx, r.ref.GVK.GroupKind()); defined || unknown != nil && !apierrors.IsForbidden(unknown) {
			r.facts.NotServed = true
			return nil, err
		}
	}
	// A tenant's rights can go with a Namespace that it has pruned.
	goneWithRights := apierrors.IsForbidden(err) && presence == cluster.Absent
	// An object that two API groups serve has two IDs, and may be applied under the other.
	if r.gone = isGone(err) || goneWithRights || err == nil && applied.Has(live.GetUID()); r.gone {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r.ref.GVK, r.listed.GVK = live.GroupVersionKind(), live.GroupVersionKind()
	r.facts = decide.LiveOf(cluster.Observe(live))
	if r.facts.Essential = a.Protection.Keeps(live); r.facts.Owner != a.Owner || r.facts.Marked || r.facts.Essential {
		return nil, nil
	}
	if at := live.GetDeletionTimestamp(); at != nil {
		r.deletedAt, r.finalizers = at.UTC(), cluster.FinalizersOf(live)
		return nil, nil
	}
	return live, nil
}

// findMisnamed keeps an entry in the inventory for as long as it is unknown what that stands for.
func (a Applier) findMisnamed(ctx context.Context, r *removal) {
	if !r.gone {
		return
	}
	for _, ref := range r.ref.Namesakes() {
		switch live, err := a.Client.Get(ctx, ref); {
		case err == nil && cluster.Observe(live).Owner == a.Owner:
			r.misnamed = append(r.misnamed, ref)
		case err != nil && !isGone(err) && !apierrors.IsForbidden(err):
			r.gone = false
		}
	}
}

func (a Applier) delete(ctx context.Context, r *removal, applied sets.Set[types.UID]) error {
	live, err := a.examine(ctx, r, applied)
	if live == nil {
		return err
	}
	if _, isApp := r.ref.AsOwner(); isApp {
		live, err = a.Client.Annotate(ctx, live, v1alpha1.PrunedAnnotation, string(live.GetUID()))
	}
	if err == nil {
		err = a.Client.Delete(ctx, live)
	}
	if err != nil && !isGone(err) {
		return err
	}
	r.deleted, r.deletedAt = true, a.Clock.Now()
	remains, err := a.Client.Get(ctx, r.ref)
	if r.gone = isGone(err); err == nil {
		r.finalizers = cluster.FinalizersOf(remains)
		// A lagging watch would have it decided again, when its approval is spent.
		a.Watches.Record(r.ref, remains, cluster.Observe(remains))
	}
	return nil
}

func isGone(err error) bool {
	return apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err)
}

// Objects are deleted in waves, so that each still has what it needs to finish.
const (
	appWave    = iota // Child apps need their accounts, sources and namespaces.
	customWave        // Custom resources need their operators and credentials.
	lastWave
	waveCount
)

func waveOf(ref cluster.Ref) int {
	switch _, isApp := ref.AsOwner(); {
	case isApp:
		return appWave
	case strings.Contains(ref.GVK.Group, ".") && !strings.HasSuffix(ref.GVK.Group, ".k8s.io"):
		return customWave
	default:
		return lastWave
	}
}

// before returns an object that a wave must wait for, and until when.
func (t Terminating) before(wave int, patience time.Duration, now time.Time) (cluster.Ref, time.Time) {
	for _, ref := range slices.SortedFunc(maps.Keys(t), cluster.ApplyOrder) {
		if until := t[ref].Since.Add(patience); waveOf(ref) < wave && now.Before(until) {
			return ref, until
		}
	}
	return cluster.Ref{}, time.Time{}
}

// AreFinalizing reports whether a child app or a custom resource has been terminating for
// less than patience.
func (t Terminating) AreFinalizing(patience time.Duration, now time.Time) bool {
	_, until := t.before(lastWave, patience, now)
	return !until.IsZero()
}

// Latest is when the last of them was deleted.
func (t Terminating) Latest() (latest time.Time) {
	for _, termination := range t {
		if termination.Since.After(latest) {
			latest = termination.Since
		}
	}
	return latest
}
