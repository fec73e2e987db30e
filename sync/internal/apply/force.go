package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// checkReplacement returns nil if a refused change may be made by deleting the object. Servers and
// webhooks have many ways to say that a field is immutable, so their words are not read. It is
// immutable if the manifest could be created, and the object could be written as it is.
func (a Applier) checkReplacement(ctx context.Context, d desired, live *unstructured.Unstructured, refusal error) error {
	switch {
	case live == nil, a.isRelease(), !d.force && !mark.ForceEnabled.On(live), !isDenial(refusal):
		return refusal
	case a.Protection.Keeps(live):
		return fmt.Errorf("%w; force does not delete what Lockstep needs", refusal)
	case d.spared, mark.PruneDisabled.On(live):
		return fmt.Errorf("%w; force does not delete an object that is marked prune: disabled", refusal)
	}
	// The name is found to be taken only after admission and validation.
	if err := a.Client.DryRunCreate(ctx, d.ref, d.manifest); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("force does not delete it, because its replacement would be refused: %w", err)
	}
	_, err := a.Client.DryRunJSONPatch(ctx, d.ref, []byte("[]"))
	if isDenial(err) {
		return fmt.Errorf("%w; force does not delete it, because any update would be refused", refusal)
	}
	return err
}

// makeRoom deletes an object that is to be made again.
func (a Applier) makeRoom(ctx context.Context, s *step) error {
	if s.live.GetDeletionTimestamp() == nil {
		if err := a.Client.Delete(ctx, s.live); err != nil && !isGone(err) {
			return err
		}
		s.wasDeleted = true
	}
	if _, err := a.Client.Get(ctx, s.ref); err == nil {
		return &NotYetError{s.ref.String() + " to be deleted, so that it can be made again"}
	} else if !isGone(err) {
		return err
	}
	s.live = nil
	return nil
}
