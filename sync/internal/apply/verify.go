package apply

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// verify asks the API server whether the object needs a write, and whether the
// write would be accepted.
func (p *Pass) verify(ctx context.Context, s *step) error {
	s.action = nothing
	// What the watch has not seen is most likely new, and then the dry run says
	// so without a read.
	var preview *unstructured.Unstructured
	var rejected error
	if s.presence == cluster.Absent && !s.createOnly {
		preview, rejected = p.Client.DryRun(ctx, s.ref, s.manifest)
		if rejected == nil && preview.GetResourceVersion() == "" {
			s.action = write
			return nil
		}
	}

	live, err := p.Client.Get(ctx, s.ref)
	switch {
	case apierrors.IsNotFound(err), apimeta.IsNoMatchError(err):
		if s.expired() {
			return nil
		}
	case err != nil:
		return err
	default:
		s.live, s.stance = live, p.stanceOn(s.ref, cluster.Observe(live).Owner)
	}

	switch {
	case s.live == nil:
	case mark.HandsOff(live), s.createOnly && s.stance == Take:
		p.settle(s, live)
		s.entry.exempt = true
		return nil
	case s.stance >= Yield:
		return p.concede(ctx, s)
	case s.createOnly:
		s.action = write // Of its new owner alone.
		return nil
	}
	return p.rehearse(ctx, s, preview, rejected)
}

// rehearse decides by a dry run, unless it is given the result of one.
func (p *Pass) rehearse(ctx context.Context, s *step, preview *unstructured.Unstructured, rejected error) error {
	inGit := s.desired
	if s.live != nil && len(s.ignored) > 0 {
		if err := p.yield(ctx, s); err != nil {
			return err
		}
		preview, rejected = nil, nil
	}
	if preview == nil && rejected == nil {
		preview, rejected = p.Client.DryRun(ctx, s.ref, s.manifest)
	}
	if apierrors.IsInvalid(rejected) && !p.readOnly && p.needsCleanup(s) && cluster.Observe(s.live).Owner == p.Owner {
		// A manual edit may clash with the manifest for as long as the two are merged.
		if err := p.cleanUp(ctx, s); err != nil {
			return err
		}
		preview, rejected = p.Client.DryRun(ctx, s.ref, s.manifest)
	}
	switch {
	case rejected != nil:
		if err := p.checkReplacement(ctx, inGit, s.live, rejected); err != nil {
			return err
		}
		s.action, s.replacement = write, inGit.manifest
	case s.live == nil, differs(s.live, preview), p.needsCleanup(s):
		s.action = write
	default:
		p.settle(s, s.live)
	}
	return nil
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
func (p *Pass) write(ctx context.Context, s *step) error {
	if s.replacement != nil {
		if err := p.makeRoom(ctx, s); err != nil {
			return err
		}
		s.manifest = s.replacement
	}
	applied, err := p.send(ctx, s)
	if err != nil {
		return err
	}
	switch {
	case s.live == nil:
		s.change = "created"
	case s.live.GetResourceVersion() != applied.GetResourceVersion():
		s.change = "configured"
	}
	p.settle(s, applied)
	s.entry.exempt = s.createOnly
	return nil
}

func (p *Pass) send(ctx context.Context, s *step) (*unstructured.Unstructured, error) {
	if s.createOnly && s.live != nil {
		return p.relabel(ctx, s)
	}
	if err := p.cleanUp(ctx, s); err != nil {
		return nil, err
	}
	return p.Client.Apply(ctx, s.ref, s.manifest)
}

// settle notes that live is how the object should be.
func (p *Pass) settle(s *step, live *unstructured.Unstructured) {
	seen := cluster.Observe(live)
	s.action = nothing
	s.entry = entry{hash: s.hash, user: p.Client.User, live: seen, unwatched: seen.Owner != p.Owner, repairs: s.entry.repairs}
	if !s.entry.unwatched {
		p.Watches.Record(s.ref, live, seen)
	}
}

// differs reports whether applying would change the object, or which of its
// fields Git owns. The second decides what a later commit can remove.
func differs(live, preview *unstructured.Unstructured) bool {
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
