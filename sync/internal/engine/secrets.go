package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// secrets says where an app's secret values have gone, by its last render and by its record of
// the earlier ones. It has none of the values. Nil stands for an app without any.
type secrets struct {
	// spec is what the app's parent has put into its spec.
	spec app.SecretInput
	// hasInputs is set if that is anything, or if the app reads Secrets itself.
	hasInputs bool
	// stored is nil if the status has no record, and traced until there has been a render.
	stored *v1alpha1.Sensitive
	traced *trace
	names  redact.Names
	// inherited are the IDs of objects that come from other apps with a secret value, until stored
	// has them. inheritedFields are those of their fields that keep one.
	inherited       []string
	inheritedFields v1alpha1.FieldSet
}

func newSecrets(j job, traced *trace) *secrets {
	spec := j.secretSpec
	s := &secrets{spec: spec, hasInputs: j.app.ReadsSecrets() || len(spec.Fields) > 0, stored: j.checkpoint.Sensitive, traced: traced}
	if !s.hasInputs && s.stored == nil && (traced == nil || len(traced.sensitive.Refs()) == 0) {
		return nil
	}
	if traced != nil {
		s.names = slices.Clone(traced.names)
	}
	if s.stored != nil && s.stored.Names != "" {
		for _, ref := range j.inventory {
			s.names = append(s.names, s.storedNames(ref)...)
		}
	}
	// The rest of a spec is names too: of a folder, a source, a dependency or an account.
	for path, text := range spec.Texts {
		if path == "spec.path" && j.app.Folder() != "." {
			s.names = append(s.names, j.app.Folder())
		}
		if !j.app.ValueFields.Overlap(path) {
			s.names = append(s.names, text)
		}
	}
	slices.Sort(s.names)
	s.names = slices.Compact(s.names)
	return s
}

func (s *secrets) storedNames(ref cluster.Ref) []string {
	return slices.DeleteFunc([]string{ref.Namespace, ref.Name}, func(name string) bool { return s.startsAfresh(ref) || !s.stored.Names.Has(name) })
}

// replacesStored is true once a render knows what the stored record, if any, only assumes.
func (s *secrets) replacesStored() bool {
	return s.traced != nil && (s.stored == nil || s.stored.Assumed && !s.traced.assumed)
}

// startsAfresh reports whether the last render is all that counts for an object.
func (s *secrets) startsAfresh(ref cluster.Ref) bool {
	return s.replacesStored() && s.traced.rendered.Has(ref)
}

// touched reports whether one of the app's objects has, or may once have had, a secret value.
func (s *secrets) touched(ref cluster.Ref) bool {
	switch {
	case s == nil:
		return false
	case s.traced != nil && s.traced.sensitive.Has(ref), slices.Contains(s.inherited, ref.ID()):
		return true
	case s.startsAfresh(ref):
		return false
	default:
		return s.stored == nil || s.stored.Objects.Has(ref.ID())
	}
}

// Hide masks the names that are secret in a text of Lockstep's own.
func (s *secrets) Hide(text string) string {
	if s == nil {
		return text
	}
	return s.names.Hide(text)
}

// record is what to store with an inventory. It is nil if there is nothing to remember, or
// nothing is known.
func (s *secrets) record(inventory cluster.Inventory) *v1alpha1.Sensitive {
	if s == nil {
		return nil
	} else if s.traced == nil {
		return s.stored
	}
	var ids, names []string
	for id, ref := range inventory {
		if s.touched(ref) {
			ids = append(ids, id)
			names = append(names, ref.Namespace, ref.Name)
		}
	}
	if len(ids) == 0 && !s.hasInputs {
		return nil
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !slices.Contains(s.names, name) })
	record := &v1alpha1.Sensitive{
		Objects: v1alpha1.NewObjectSet(ids...), Names: v1alpha1.NewObjectSet(names...), Fields: s.traced.fields.Keeping(s.inheritedFields),
		Assumed: s.traced.assumed && (s.stored == nil || s.stored.Assumed),
	}
	if len(ids) > 0 && !s.replacesStored() {
		record.Fields = record.Fields.Keeping(s.stored.Fields) // A child may still have its last spec.
	}
	return record
}

// inSpec reports whether a field of the app's spec has a secret value.
func (s *secrets) inSpec(path string) bool { return s != nil && s.spec.Fields.Overlap(path) }

// withholdExpression keeps CEL's compiler from quoting an expression that has a secret value.
func (s *secrets) withholdExpression(invalid *app.SpecError) *app.SpecError {
	if invalid == nil || invalid.Reason != meta.InvalidCELExpressionReason {
		return invalid
	}
	if field, _, _ := strings.Cut(invalid.Error(), ": "); s.inSpec(field) {
		return &app.SpecError{Reason: invalid.Reason, Err: errors.New(field + ": invalid expression" + redact.Withheld)}
	}
	return invalid
}

func (e *engine) tracer(ctx context.Context) app.Tracer {
	return app.Tracer{Graph: e.Apps.Graph(ctx), Latest: e.Board.sensitiveOf}
}

// currentTracer is for an object that has just been read. The board has the records of this shard's
// apps before they write, but the cache may lag behind what another shard has written.
func (e *engine) currentTracer(ctx context.Context) app.Tracer {
	t := e.tracer(ctx)
	t.Graph = func(key app.Key) *app.App { return e.current(ctx, key) }
	return t
}

// current returns nil for an app that cannot be read.
func (e *engine) current(ctx context.Context, key app.Key) *app.App {
	a := e.Apps.Graph(ctx)(key)
	if a != nil && !e.Shard.Has(a.Object) {
		return e.Apps.Uncached().Graph(ctx)(key)
	}
	return a
}

// sensitivity returns an applier's test for the objects about which nobody is to be quoted.
func (e *engine) sensitivity(ctx context.Context, a *app.App, c *appCache) func(cluster.Ref, cluster.Owner) bool {
	return func(ref cluster.Ref, owner cluster.Owner) bool {
		return c.secrets.touched(ref) || owner != a.Key && e.currentTracer(ctx).IsSensitive(ref, owner)
	}
}

// writesUnrecorded reports whether a batch would write objects before the status says which
// have secret values.
func (e *engine) writesUnrecorded(wc *workingCopy, r result, batch *apply.Batch) bool {
	return r.secrets != nil && batch.WritesOutside(nil) && !ptr.Equal(r.secrets.record(r.inventory), e.kind.Describe(wc.Saved()).Checkpoint().Sensitive)
}

// withholdHealth returns objects without what the sensitive ones say of themselves. Owners has
// those of the objects that are not the app's.
func withholdHealth(j job, objects []apply.Object, owners map[cluster.Ref]cluster.Owner) []apply.Object {
	if !slices.ContainsFunc(objects, func(obj apply.Object) bool { return obj.Health.Outline != "" }) {
		return objects
	}
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if obj.Health.Outline == "" {
			continue
		}
		_, isApp := j.app.Child(obj.Ref)
		isRuled := j.rules.Cover(obj.Ref.GVK.GroupKind())
		// A child app withholds what it must by itself.
		if isRuled && j.secretSpec.Fields.Overlap("spec.healthCheckExprs") || (isRuled || !isApp) && j.applier.IsSensitive(obj.Ref, owners[obj.Ref]) {
			objects[i].Health.Message = obj.Health.Outline + redact.Withheld
		}
	}
	return objects
}

// shareRecord tells the apps of this shard what a render has come to, before any of it is
// written. Children that have had to assume the worst get another turn.
func (e *engine) shareRecord(j job, s *secrets) {
	record := &v1alpha1.Sensitive{}
	if s != nil {
		record = cmp.Or(s.record(j.inventory.With(s.traced.rendered.Refs()...)), record)
	}
	last := cmp.Or(e.Board.sensitiveOf(j.app.Key), j.checkpoint.Sensitive)
	e.Board.shareSensitive(j.app.Key, record)
	if last == nil && s != nil || last != nil && last.Assumed && !record.Assumed {
		for _, child := range app.Children(j.app) {
			e.wake(child)
		}
	}
}
