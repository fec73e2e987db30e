package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/fields"
)

// A FieldCheck is what looking for unknown fields in a whole set came to.
type FieldCheck struct {
	// Set is the one to apply. It lacks the fields that are let pass, and an object that is
	// refused has its error.
	Set *Set
	// Refused has the objects as they are rendered. Err gathers the same, each as an [*ObjectError].
	Refused map[cluster.Ref]*UnknownFieldsError
	Err     error
	// Tolerated are the objects that pass only because they are live already. It is nil if that
	// could not be found out.
	Tolerated Tolerated
	// Warnings name those objects and their fields.
	Warnings []string
}

// A suspect is an object with unknown fields.
type suspect struct {
	// desired becomes what is to be applied.
	desired

	stage   Stage
	index   int
	unknown []fields.Unknown
	// refusal is nil if all of them are harmless, or ignored.
	refusal *UnknownFieldsError
	// tolerated is nil unless the object passes despite the refusal.
	tolerated Tolerated
	// isUndecided is set if the API server could not say whether it is live already.
	isUndecided bool
}

// CheckFields looks for unknown fields in all stages of a set, so that none of them need be
// written before a misspelling in the last is found. The dry runs cannot do that: normalising
// drops the unknown fields of a built-in kind, and a custom kind may not be served yet.
//
// Without a Client, it knows the built-in kinds and those that the set defines.
func (a Applier) CheckFields(ctx context.Context, set *Set, tolerance Tolerance) FieldCheck {
	finder := fieldFinder{Applier: a, set: set, schemas: map[schema.GroupVersionKind]*fields.Schema{}, reread: sets.New[schema.GroupVersionKind]()}
	var suspects []*suspect
	for stage := range StageCount {
		for i, d := range set.stages[stage] {
			if s := finder.suspect(ctx, d); s != nil {
				s.stage, s.index = stage, i
				suspects = append(suspects, s)
			}
		}
	}
	inParallel(suspects, func(s *suspect) { a.judge(a.unlogged(ctx, s.ref, a.Owner), set, s, tolerance) })
	return concludeFieldCheck(*set, suspects)
}

func concludeFieldCheck(set Set, suspects []*suspect) FieldCheck {
	check := FieldCheck{Set: &set, Refused: map[cluster.Ref]*UnknownFieldsError{}, Tolerated: Tolerated{}}
	var problems []error
	for i, s := range suspects {
		if i == 0 || s.stage != suspects[i-1].stage {
			set.stages[s.stage] = slices.Clone(set.stages[s.stage])
		}
		set.stages[s.stage][s.index] = s.desired
		if s.invalid != nil {
			check.Refused[s.ref] = s.refusal
			problems = append(problems, &ObjectError{s.ref, s.describe(s.invalid.Error())})
		} else if s.tolerated != nil {
			check.Tolerated.add(s.tolerated)
			check.Warnings = append(check.Warnings, s.describe(s.refusal.Error()))
		}
	}
	if slices.ContainsFunc(suspects, func(s *suspect) bool { return s.isUndecided }) {
		check.Tolerated = nil
	}
	check.Err = joinProblems(problems)
	return check
}

// judge decides whether an object is applied without its unknown fields, with them, or not at all.
func (a Applier) judge(ctx context.Context, set *Set, s *suspect, tolerance Tolerance) {
	inGit := s.desired
	if s.desired = inGit.without(s.unknown); s.refusal == nil {
		return
	}
	asLive := toleratedAs(inGit, pathsOf(inGit.mistakes(s.unknown)))
	// A new release of a CRD may begin to prune a field, which has never failed an apply.
	isLive := tolerance.covers(asLive) || tolerance.IsApplied && !slices.ContainsFunc(s.unknown, failsApply)
	if !isLive && tolerance.Tolerated == nil {
		isLive, s.isUndecided = a.changesNothing(ctx, set, s.desired)
	}
	if isLive {
		s.tolerated = asLive.record()
	} else if whole := s.with(s.mistakes(s.unknown)); s.isBuiltIn && a.clusterKnows(ctx, whole) {
		s.desired = whole
	} else {
		s.invalid = s.refusal
	}
}

func failsApply(field fields.Unknown) bool { return !field.IsPruned && !field.IsNull }

// changesNothing reports whether an object is live just as it would be applied.
func (a Applier) changesNothing(ctx context.Context, set *Set, d desired) (isLive, isUndecided bool) {
	s := a.locate([]desired{d})[0]
	if s.set = set; s.action == verify {
		s.fail(a.verify(ctx, s))
	}
	return s.err == nil && s.action == nothing, s.err != nil && !isVerdict(s.err)
}

// clusterKnows reports whether the API server has the fields of a built-in kind that Lockstep
// does not know, as one of another Kubernetes release may.
func (a Applier) clusterKnows(ctx context.Context, d desired) bool {
	if a.Client == nil {
		return false
	}
	if a.Ledger.has(d) {
		return true
	}
	s := a.locate([]desired{d})[0]
	if s.err != nil {
		return false
	}
	_, err := a.Client.DryRun(ctx, s.ref, s.manifest)
	return err == nil || isVerdict(err)
}

// isVerdict is true of a refusal that comes after the API server has accepted the names of all
// fields: of a value, or of a namespace that is missing.
func isVerdict(err error) bool { return apierrors.IsInvalid(err) || apierrors.IsNotFound(err) }

// A fieldFinder finds the schema for each object of one set.
type fieldFinder struct {
	Applier

	set     *Set
	schemas map[schema.GroupVersionKind]*fields.Schema
	// reread are the kinds whose CRD has been read afresh.
	reread sets.Set[schema.GroupVersionKind]
}

// suspect returns nil for an object that has no unknown field, as far as can be told.
func (f fieldFinder) suspect(ctx context.Context, d desired) *suspect {
	if d.handsOff || d.invalid != nil {
		return nil
	}
	unknown, gvk := d.unknown, d.ref.GVK
	byCluster := !d.isBuiltIn && f.set.definitions[gvk.GroupKind()] == nil
	if !d.isBuiltIn && !f.Ledger.has(d) {
		unknown = f.schemaOf(ctx, gvk).Unknown(d.rendered.Unstructured)
	}
	// The CRD may have gained a field since it was read.
	if byCluster && len(d.mistakes(unknown)) > 0 && !f.reread.Has(gvk) && !f.Ledger.has(d.without(unknown)) {
		f.reread.Insert(gvk)
		f.Client.ForgetDefinition(gvk)
		delete(f.schemas, gvk)
		unknown = f.schemaOf(ctx, gvk).Unknown(d.rendered.Unstructured)
	}
	if len(unknown) == 0 {
		return nil
	}
	s := &suspect{desired: d, unknown: unknown}
	if mistakes := d.mistakes(unknown); len(mistakes) > 0 && !d.ignoresUnknown {
		s.refusal = d.refuse(mistakes, byCluster)
	}
	return s
}

// schemaOf prefers the set's own CRD, which is applied before the kind's objects.
func (f fieldFinder) schemaOf(ctx context.Context, gvk schema.GroupVersionKind) *fields.Schema {
	found, isKnown := f.schemas[gvk]
	switch crd := f.set.definitions[gvk.GroupKind()]; {
	case isKnown:
	case crd != nil:
		found = fields.OfCRD(crd, gvk.Version)
	case f.Client != nil:
		found = f.Client.SchemaOf(ctx, gvk)
	}
	f.schemas[gvk] = found
	return found
}
