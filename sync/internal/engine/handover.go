package engine

import (
	"context"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
)

// inheritSecrets returns an app's secrets with the objects that a batch takes from other apps, and
// that have had a secret value there. Like any other, they are recorded before they are written.
func (e *engine) inheritSecrets(ctx context.Context, j job, r result, batch *apply.Batch) *secrets {
	s := r.secrets
	for _, taken := range batch.Takeovers(j.app.Key) {
		if fields, isSensitive := inheritance(e.currentTracer(ctx), taken); isSensitive {
			s = s.inheriting(r.render.trace, taken, fields)
		}
	}
	if s != r.secrets {
		e.shareRecord(j, s)
	}
	return s
}

// inheritance says whether an object stays sensitive in its next app, and which fields stay secret.
func inheritance(t app.Tracer, taken apply.Takeover) (fields v1alpha1.FieldSet, isSensitive bool) {
	if taken.Ref.GVK.GroupKind() == app.SecretKind {
		return "", false // That needs no record.
	}
	if record := t.Record(taken.From); record != nil && record.Objects.Has(taken.Ref.ID()) {
		if taken.KeepsValues {
			fields = record.Fields
		}
		return fields, true
	}
	// Nobody knows what the object has had. That matters only if something of it may last.
	return "", (taken.KeepsValues || taken.HasComplaint) && t.IsSensitive(taken.Ref, taken.From)
}

func (s *secrets) inheriting(traced *trace, taken apply.Takeover, fields v1alpha1.FieldSet) *secrets {
	next := secrets{traced: traced}
	if s != nil {
		next = *s
	}
	next.inherited, next.inheritedFields = append(slices.Clip(next.inherited), taken.Ref.ID()), next.inheritedFields.Keeping(fields)
	return &next
}
