package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// An Applier reads and writes the objects of one app. Each of its methods is one step, and
// none waits for the cluster. Its caller puts them in order:
//
//	CheckPublished and CheckFields, for a whole Set;
//	Prepare and Read, then [decide.Decide], then DryRun, Write and Finish, for each stage of a Set;
//	Inspect, then [decide.Decide], then Delete, for what the Set no longer has.
//
// A plan stops after DryRun, and needs neither Watches nor a Ledger.
type Applier struct {
	Settings
	Owner   cluster.Owner
	Client  *cluster.Client
	Watches *cluster.Watches
	// Ledger spares the requests on objects that are known to be right. Finish updates it.
	Ledger Ledger
	Clock  clock.PassiveClock
	// History says what was applied before the ledger began.
	History History
	// Drift is what becomes of a release's objects that differ from its manifest.
	Drift app.DriftPolicy
	// Marks, if set, has the objects that are marked by hand checked for changes that they miss.
	Marks *MarkHistory
	// Sensitive, if set, finds the objects besides Secrets of which [Applier.IsSensitive] is true.
	Sensitive func(cluster.Ref, cluster.Owner) bool
}

// Settings are what the operator says of how to apply.
type Settings struct {
	CustomStageKinds map[schema.GroupKind]struct{}
	// OverrideManagers are prefixes of field managers to treat like kubectl.
	OverrideManagers []string
	Protection       *Protection
	// CheckKind, if set, is asked before an object is created or its spec is changed.
	CheckKind crd.KindCheck
	// InventorySize is the most bytes that an inventory may have. Zero is the default.
	InventorySize int64
}

// For returns the settings of one app. Lockstep has nothing to protect or serve in another cluster.
func (s Settings) For(a *app.App) Settings {
	if a.Remote {
		s.Protection, s.CheckKind = nil, nil
	}
	return s
}

// A Batch is the objects of one stage, on their way from Read to Finish.
type Batch struct {
	set   *Set
	steps []*step
	// verified counts the objects that the API server is asked about.
	verified int
}

// Prepare takes the objects of a stage as far as the ledger and the watches allow. It makes
// no request on any of them.
func (a Applier) Prepare(ctx context.Context, set *Set, stage Stage) *Batch {
	b := &Batch{set: set, steps: a.locate(set.stages[stage])}
	scopes := sets.New[cluster.Scope]()
	for _, s := range pick(b.steps, verify) {
		scopes.Insert(cluster.Owned(s.ref.GVK))
	}
	a.Watches.Open(ctx, a.Owner, scopes)
	for _, s := range b.steps {
		s.set = set
		a.consultLedger(s)
	}
	return b
}

// NeedsRequests is false if every object is known to be right.
func (b *Batch) NeedsRequests() bool { return len(pick(b.steps, verify)) > 0 }

// Read asks the API server for the objects that may have changed. It returns the owner of each
// object that has another app's labels.
func (a Applier) Read(ctx context.Context, b *Batch) map[cluster.Ref]cluster.Owner {
	unknown := pick(b.steps, verify)
	b.verified = len(unknown)
	inParallel(unknown, func(s *step) { a.attempt(ctx, s, a.read) })
	foreign := map[cluster.Ref]cluster.Owner{}
	for _, s := range b.steps {
		// To merge some fields into a release's object is to share it.
		if owner := s.owner(); owner != a.Owner && owner != (cluster.Owner{}) && (!s.merge || owner.Kind == a.Owner.Kind) {
			foreign[s.ref] = owner
		}
	}
	return foreign
}

// DryRun finds out which objects need a write, and whether it would be accepted. It applies
// each object of which the decision says nothing else.
func (a Applier) DryRun(ctx context.Context, b *Batch, decision decide.Decision) {
	for _, s := range b.steps {
		s.decided = decision.Objects[s.id]
		if s.action == nothing && s.err == nil && s.entry.yielded && !s.yields() {
			// It was left to another app, and is this one's at last.
			s.action = verify
		}
	}
	inParallel(pick(b.steps, verify), func(s *step) { a.attempt(ctx, s, a.verify) })
	allowMissingPrerequisites(b.steps)
	a.refuseUnserved(ctx, b.steps)
}

// attempt makes a step's read or its dry run.
func (a Applier) attempt(ctx context.Context, s *step, do func(context.Context, *step) error) {
	ctx = a.unlogged(ctx, s.ref, s.owner())
	s.fail(a.excuse(ctx, s, do(ctx, s)))
}

// Recreations returns the objects that Write would delete and create again, as they are now.
func (b *Batch) Recreations() map[cluster.Ref]decide.Live {
	found := map[cluster.Ref]decide.Live{}
	for _, s := range pick(b.steps, write) {
		// One that is terminating is past saving.
		if s.replacement != nil && s.live.GetDeletionTimestamp() == nil {
			facts := decide.LiveOf(cluster.Observe(s.live))
			facts.Disposable = facts.Disposable || s.disposable
			found[s.ref] = facts
		}
	}
	return found
}

// Hold keeps Write from recreating an object.
func (b *Batch) Hold(ref cluster.Ref) {
	for _, s := range b.steps {
		if s.ref == ref {
			s.action, s.isHeld = nothing, true
		}
	}
}

// Refs are the batch's objects, as an inventory lists them.
func (b *Batch) Refs() []cluster.Ref {
	refs := make([]cluster.Ref, len(b.steps))
	for i, s := range b.steps {
		refs[i] = s.ref
	}
	return refs
}

// WritesOutside reports whether Write would write an object that an inventory lacks.
func (b *Batch) WritesOutside(inventory cluster.Inventory) bool {
	return slices.ContainsFunc(pick(b.steps, write), func(s *step) bool { return !inventory.Has(s.ref) })
}

// Planned returns the manifests that Write would apply and that would have an effect: no repair, nothing
// that has [Change.KeepsSpec], and no app or source that will be suspended.
func (b *Batch) Planned() map[cluster.Ref]*unstructured.Unstructured {
	manifests := map[cluster.Ref]*unstructured.Unstructured{}
	for _, s := range pick(b.steps, write) {
		if !s.sameIntent && !s.keepsSpec && !s.willBeSuspended() {
			manifests[s.ref] = s.rendered.Unstructured
		}
	}
	return manifests
}

// Write applies the objects that have passed their dry run, a kind at a time, until one fails.
func (a Applier) Write(ctx context.Context, b *Batch) {
	for sameKind := range byKind(pick(b.steps, write), func(s *step) cluster.Ref { return s.ref }) {
		inParallel(sameKind, func(s *step) { s.err = a.write(a.unlogged(ctx, s.ref, s.owner()), s) })
		if slices.ContainsFunc(sameKind, func(s *step) bool { return s.err != nil }) {
			return
		}
	}
}

// Err gathers the errors of all objects so far, as an [*ObjectError] or a [*NotYetError]. A
// kind that the set itself defines is no error while discovery catches up with its CRD. The errors
// of the objects that are set aside are for [Result.Unrepaired].
func (b *Batch) Err() error {
	var problems []error
	var notYet error
	for _, s := range b.steps {
		switch waiting, waits := errors.AsType[*NotYetError](s.err); {
		case s.err == nil, s.isSetAside:
		case waits:
			notYet = waiting
		case apimeta.IsNoMatchError(s.err) && b.set.defines[s.ref.GVK.GroupKind()]:
			notYet = &NotYetError{fmt.Sprintf("the cluster to serve %s in %s, for %s", s.ref.GVK.Kind, s.ref.GVK.GroupVersion(), s.file)}
		default:
			problems = append(problems, &ObjectError{s.ref, s.explain()})
		}
	}
	return cmp.Or(joinProblems(problems), notYet)
}

// A Check is what the dry run of one object came to.
type Check struct {
	Ref    cluster.Ref
	Exists bool
	// Exempt is set if Lockstep leaves it alone, for a mark or for another app's sake.
	Exempt bool
	// Writes is set if it needs a write, and Replaces if force would delete it and create it again.
	Writes, Replaces bool
	// Differs is set if it is left to another app, and lacks something that this one gives it.
	Differs bool
	// Err is the refusal, which may quote live values. Problem names the file and the object
	// too, and quotes nobody about a sensitive object.
	Err     error
	Problem string
}

// Checks says how each object stands after DryRun.
func (b *Batch) Checks() []Check {
	checks := make([]Check, len(b.steps))
	for i, s := range b.steps {
		checks[i] = Check{
			Ref: s.ref, Exists: s.live != nil, Exempt: s.entry.exempt, Differs: s.entry.differs,
			Writes: s.action == write, Replaces: s.replacement != nil, Err: s.err,
		}
		if s.err != nil {
			checks[i].Problem = s.explain()
		}
	}
	return checks
}

// Finish enters in the ledger what was found or made right, also after an error, and adds
// what the batch came to to a result.
func (a Applier) Finish(b *Batch, r Result) Result {
	r.Verified, r.Spared = r.Verified+b.verified, r.Spared+len(b.steps)-b.verified
	for _, s := range b.steps {
		if s.isHeld {
			r.Objects = append(r.Objects, Object{Ref: s.ref, Health: cluster.Observe(s.live).Health})
		}
		if s.wasDeleted {
			r.Changes = append(r.Changes, Change{Ref: s.ref, Action: Deleted, Repair: s.sameIntent})
		}
		if s.isSetAside {
			a.setAside(s, &r)
		}
		if s.err != nil || s.action == write || s.action == verify || s.isHeld {
			continue
		}
		if s.change != "" && a.isRelease() && s.decided.Action == "" {
			s.sameIntent = true // Only an action brings a release something new.
		}
		if s.entry.drifted {
			r.Drifted = append(r.Drifted, s.ref)
		}
		if s.change != "" {
			r.Changes = append(r.Changes, Change{Ref: s.ref, Action: s.change, Repair: s.sameIntent, KeepsSpec: s.entry.live.KeepsSpecOf(s.seen)})
		}
		if s.excused != nil {
			r.Excused = append(r.Excused, s.explainError(s.excused))
		}
		a.noteRepair(s, &r)
		r.listLeft(s, a.Ledger[s.id])
		a.Ledger[s.id] = s.entry
		r.list(s)
	}
	return r
}

// noteRepair counts a write that undid drift, and says when the next one is due.
func (a Applier) noteRepair(s *step, r *Result) {
	if s.change != "" && s.sameIntent {
		r.Repairs = append(r.Repairs, Repair{s.ref, s.change == Created, s.rival})
		if s.entry.repairs = s.entry.repairs.plusOne(a.Clock.Now()); s.entry.repairs.count == freeRepairs {
			r.Fights = append(r.Fights, Fight{s.ref, s.rival})
		}
	}
	if s.action == postpone {
		r.RepairAt = kube.Earliest(r.RepairAt, s.entry.repairs.backoff.At)
	}
}

// list enters a settled object as a clash, as marked, or as one whose health counts.
func (r *Result) list(s *step) {
	switch {
	case s.entry.yielded && !s.createOnly: // To share an object that neither app changes is no clash.
		r.Clashes = append(r.Clashes, Clash{s.ref, s.entry.live.Owner, s.decided.Action == decide.Wait, s.entry.differs})
	case s.entry.marked != Marked{}:
		r.Marked = append(r.Marked, s.entry.marked)
	case !s.entry.exempt:
		r.Objects = append(r.Objects, Object{s.ref, s.health(), s.presence == cluster.Unknown || s.entry.unwatched})
	}
}
