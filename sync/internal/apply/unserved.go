package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// refuseUnserved fails each step that asks something of a controller which does not exist. Such an
// object has no conditions, and so would count as healthy. One that is live as Git has it passes.
func (a Applier) refuseUnserved(ctx context.Context, steps []*step) {
	if a.CheckKind == nil {
		return
	}
	refusals := map[schema.GroupKind]error{}
	for _, s := range steps {
		if !s.needsController() {
			continue
		}
		kind := s.ref.GVK.GroupKind()
		if _, isChecked := refusals[kind]; !isChecked {
			refusals[kind] = a.CheckKind(ctx, kind)
		}
		if refusals[kind] != nil {
			s.replacement = nil
			s.fail(refusals[kind])
		}
	}
}

// needsController reports whether a step would create its object, or change more than its metadata.
func (s *step) needsController() bool {
	if s.live == nil {
		// In a plan, the object's CRD or namespace may be yet to come.
		return s.action == write || apimeta.IsNoMatchError(s.err) || apierrors.IsNotFound(s.err)
	}
	return s.action == write && (s.changesSpec || s.replacement != nil)
}
