package apply

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// read fetches an object, unless a dry run shows that it is new.
func (a Applier) read(ctx context.Context, s *step) error {
	s.isRead = true
	// What the watch has not seen is most likely new, and then the dry run says
	// so without a read.
	if s.presence == cluster.Absent && !s.createOnly && a.driftOf(s) == app.RepairDrift {
		s.preview, s.refusal = a.dryRunManifest(ctx, s)
		if s.refusal == nil && s.preview.GetResourceVersion() == "" {
			s.action, s.preview = write, nil
			return nil
		}
	}
	live, err := a.Client.Get(ctx, s.ref)
	switch {
	case isGone(err) && s.expired():
		s.action = nothing
	case isGone(err):
	case err != nil:
		s.isUnreadable = true
		return err
	default:
		s.live = live
	}
	return nil
}

// verify finds out whether an object needs a write, and whether the write would be accepted.
func (a Applier) verify(ctx context.Context, s *step) error {
	if !s.isRead {
		decidedFor := s.owner()
		if err := a.read(ctx, s); err != nil || s.action != verify {
			return err
		}
		if owner := s.owner(); owner != decidedFor && owner != a.Owner && owner != (cluster.Owner{}) && (!s.merge || owner.Kind == a.Owner.Kind) {
			s.decided.Action = decide.Wait // It has changed hands since the decision.
		}
	}
	switch {
	case a.isRelease():
		return a.verifyReleased(ctx, s)
	case s.live == nil:
	case mark.HandsOff(s.live):
		a.leaveMarked(ctx, s)
		return nil
	case s.createOnly && !s.yields() && s.decided.Action != decide.Move:
		a.settle(s, s.live)
		s.entry.exempt = true
		return nil
	case s.yields():
		return a.yield(ctx, s)
	case s.createOnly:
		s.action = write // Only its owner labels change.
		return nil
	}
	return a.dryRun(ctx, s)
}

// dryRun makes none if read has made it already.
func (a Applier) dryRun(ctx context.Context, s *step) error {
	inGit, preview, refusal := s.desired, s.preview, s.refusal
	s.preview = nil
	if err := a.shareFields(ctx, s); err != nil {
		return err
	}
	if preview == nil && refusal == nil || !bytes.Equal(s.manifest, inGit.manifest) {
		preview, refusal = a.dryRunManifest(ctx, s)
	}
	var err error
	switch {
	case s.live == nil:
	case refusal == nil:
		refusal, err = a.checkDropped(ctx, s, preview)
	case mayBeOverLeftovers(refusal):
		err = a.getPastLeftovers(ctx, s, refusal)
	}
	switch {
	case err != nil:
		return err
	case s.update != nil:
		s.action, s.changesSpec = write, true
	case refusal != nil:
		if err := a.checkReplacement(ctx, inGit, s.live, refusal); err != nil {
			return err
		}
		s.action, s.replacement, s.left = write, inGit.manifest, nil
	case s.live == nil, a.differs(s.live, preview), a.needsCleanup(s), s.resumes:
		s.action, s.changesSpec = write, s.live != nil && preview.GetGeneration() != s.live.GetGeneration()
		s.keepsSpec = s.live != nil && cluster.HasActiveSpec(s.ref.GVK) && cluster.Observe(preview).KeepsSpecOf(cluster.Observe(s.live))
	default:
		a.settle(s, s.live)
	}
	return nil
}

// shareFields edits a step's manifest so that applying it keeps the live values that are for others to set.
func (a Applier) shareFields(ctx context.Context, s *step) error {
	if s.live == nil {
		return nil
	}
	if len(s.ignored) > 0 {
		if err := a.keepIgnoredFields(ctx, s); err != nil {
			return err
		}
	}
	if a.keepRules(s); !s.keepsRules {
		a.keepSuspension(s)
	}
	if err := a.leaveToControllers(ctx, s); err != nil {
		return err
	}
	if err := a.leaveUnownedCount(ctx, s); err != nil {
		return err
	}
	return a.keepCount(ctx, s)
}

// expired reports whether a missing object was removed by its TTL, for all that
// is known. The watch would say Absent had it seen the object go unfinished.
func (s *step) expired() bool {
	if !s.sameIntent || !s.entry.live.Expires || s.presence == cluster.Absent {
		return false
	}
	if s.presence == cluster.Unknown {
		s.entry.live = cluster.Vanished(s.entry.live)
	}
	return true
}

// write applies an object that has passed its dry run.
func (a Applier) write(ctx context.Context, s *step) error {
	if s.rival = rival(s.live, a.Owner); s.replacement != nil {
		if err := a.makeRoom(ctx, s); err != nil {
			return err
		}
		s.manifest = s.replacement
	}
	applied, err := a.send(ctx, s)
	if err != nil {
		return err
	}
	switch {
	case s.live == nil:
		s.change = Created
	case s.live.GetResourceVersion() != applied.GetResourceVersion():
		s.change = Configured
	}
	a.settle(s, applied)
	s.entry.exempt = s.createOnly
	return nil
}

func (a Applier) send(ctx context.Context, s *step) (*unstructured.Unstructured, error) {
	if s.createOnly && s.live != nil {
		return a.relabel(ctx, s)
	}
	if err := a.cleanUp(ctx, s); err != nil {
		return nil, err
	}
	if err := a.writeUpdate(ctx, s); err != nil {
		return nil, err
	}
	applied, err := a.Client.Apply(ctx, s.ref, s.manifest)
	if err != nil {
		return nil, err
	}
	return a.resume(ctx, s, applied)
}

// settle notes that live is how the object should be.
func (a Applier) settle(s *step, live *unstructured.Unstructured) {
	seen := cluster.Observe(live)
	s.action = nothing
	s.entry = entry{
		hash: s.hash, user: a.Client.User, manifest: s.inGit, live: seen, unwatched: seen.Owner != a.Owner && seen.Release != a.Owner,
		repairs: s.entry.repairs, left: s.left, contests: a.contestsAfter(s), autoscaler: s.autoscaler, unchecked: s.keepsRules,
	}
	if !s.entry.unwatched {
		a.Watches.Record(s.ref, live, seen)
	}
}

// differs reports whether applying would change the object, or which of its
// fields Git owns. The second decides what a later commit can remove.
func (a Applier) differs(live, preview *unstructured.Unstructured) bool {
	if a.isRelease() {
		return cluster.ContentHash(live) != cluster.ContentHash(preview) // Helm may have applied it client-side.
	}
	return cluster.ContentHash(live) != cluster.ContentHash(preview) ||
		!reflect.DeepEqual(appliedFields(live), appliedFields(preview)) ||
		!reflect.DeepEqual(live.GetOwnerReferences(), preview.GetOwnerReferences()) ||
		!slices.Equal(live.GetFinalizers(), preview.GetFinalizers())
}

func appliedFields(obj *unstructured.Unstructured) *metav1.FieldsV1 {
	for _, entry := range obj.GetManagedFields() {
		if entry.Manager == cluster.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply {
			return entry.FieldsV1
		}
	}
	return nil
}
