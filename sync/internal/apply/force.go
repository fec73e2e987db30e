package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// immutability has the API server's ways of saying that a field cannot change.
var immutability = regexp.MustCompile(`(?i)immutable|may not change|cannot change|(may not|cannot) be (changed|updated|modified)|updates to .* are forbidden`)

func isAboutImmutability(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return false
	}
	return slices.ContainsFunc(refusal.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		// The message begins with the refused value, which may say anything.
		return immutability.MatchString(cause.Message[afterValue(cause.Message):])
	})
}

var refusedValue = regexp.MustCompile(`(?s)^Invalid value: ("(\\.|[^"\\])*"|.*[}\]]): `)

func afterValue(message string) int { return len(refusedValue.FindString(message)) }

// checkReplacement returns nil if a refused change may be made by deleting the
// object, which needs proof that it can be created again.
func (a Applier) checkReplacement(ctx context.Context, d desired, live *unstructured.Unstructured, refusal error) error {
	switch {
	case live == nil, a.isRelease(), !d.force && !mark.ForceEnabled.On(live), !isAboutImmutability(refusal):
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
	return nil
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
