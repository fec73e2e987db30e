package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Pass is one go at a Kustomization's objects. It never waits for the cluster:
// it stops, and a later pass picks up at no cost where this one left off.
type Pass struct {
	Owner   cluster.Owner
	Client  *cluster.Client
	Watches *cluster.Watches
	Ledger  Ledger
	// Inventory is edited in place.
	Inventory Inventory
	// WriteAhead must store the inventory durably. It is called before any object
	// that is new to the inventory is written.
	WriteAhead func(context.Context) error
	// OverrideManagers are prefixes of field managers to treat like kubectl.
	OverrideManagers []string
	Guard            *Guard
	// Arbitrate decides on an object that has another app's labels. It is called from
	// several goroutines. Nil takes them all.
	Arbitrate func(cluster.Ref, cluster.Owner) Stance

	// Result grows as the pass goes, and also holds after an error.
	Result Result

	current sets.Set[string] // The IDs of the set, once all of it is applied.
	// lingering are the objects that were deleted and are still there, by ID.
	lingering map[string]time.Time
	readOnly  bool
}

// Result is what a pass did and saw.
type Result struct {
	Changes []Change
	// Objects are those of the set that Lockstep answers for.
	Objects []Object
	// Fights are the objects whose repairs have just begun to be slowed.
	Fights  []Fight
	Clashes []Clash
	// Kept are the objects that the Guard has saved from deletion.
	Kept []cluster.Ref
	// RepairAt is when the first postponed repair is due.
	RepairAt time.Time
	// Verified counts the objects that the API server was asked about, and Spared the others.
	Verified, Spared int
}

// Object is an object with its health.
type Object struct {
	Ref    cluster.Ref
	Health health.Verdict
	// Unwatched is set if a change of health would wake nobody.
	Unwatched bool
}

// Change is one write.
type Change struct {
	Ref    cluster.Ref
	Action string
	// Repair is set if the write undid drift, and Git had not changed.
	Repair bool
}

// String gives the change as Flux's events do.
func (c Change) String() string { return c.Ref.String() + " " + c.Action }

// Fight is an object that somebody else keeps changing.
type Fight struct {
	Ref   cluster.Ref
	Rival string
}

// NotYetError says that a stage needs something of an earlier one, such as a
// CRD that is not established.
type NotYetError struct{ Awaited string }

func (e *NotYetError) Error() string { return "waiting for " + e.Awaited }

// Apply applies the set stage by stage. Nothing of a stage is written unless all
// of its changed objects pass a dry run.
func (p *Pass) Apply(ctx context.Context, set *Set) error {
	current := sets.New[string]()
	var foundation []Object // What later stages build on.
	for stage, objects := range set.stages {
		steps := p.stepsFor(ctx, objects)
		if err := awaitFoundation(steps, foundation); err != nil {
			return err
		}
		if err := p.applyStage(ctx, set, steps); err != nil {
			return err
		}
		for _, s := range steps {
			current.Insert(s.id)
		}
		if stage <= classStage {
			foundation = p.Result.Objects
		}
	}
	maps.DeleteFunc(p.Ledger, func(id string, _ entry) bool { return !current.Has(id) })
	p.current = current
	return nil
}

func (p *Pass) applyStage(ctx context.Context, set *Set, steps []*step) error {
	undecided := pick(steps, verify)
	p.Result.Verified, p.Result.Spared = p.Result.Verified+len(undecided), p.Result.Spared+len(steps)-len(undecided)
	inParallel(undecided, func(s *step) { s.err = p.verify(ctx, s) })
	excuseLacks(steps)
	// What was found right stays known, whatever becomes of the rest.
	defer p.book(steps)
	if err := stageError(set, steps); err != nil {
		return err
	}

	grew := false
	for _, s := range steps {
		_, known := p.Inventory[s.id]
		grew = grew || !known && s.action == write
		p.Inventory[s.id] = s.ref
	}
	if grew {
		if err := p.WriteAhead(ctx); err != nil {
			return err
		}
	}

	for sameKind := range byKind(pick(steps, write), func(s *step) cluster.Ref { return s.ref }) {
		inParallel(sameKind, func(s *step) { s.err = p.write(ctx, s) })
		if err := stageError(set, sameKind); err != nil {
			return err
		}
	}
	return nil
}

// stepsFor takes objects as far as that needs no request but a watch.
func (p *Pass) stepsFor(ctx context.Context, objects []desired) []*step {
	steps := p.locate(objects)
	scopes := sets.New[cluster.Scope]()
	for _, s := range pick(steps, verify) {
		scopes.Insert(cluster.Owned(s.ref.GVK))
	}
	p.Watches.Open(ctx, p.Owner, scopes)
	for _, s := range steps {
		p.consultLedger(s)
	}
	return steps
}

// awaitFoundation holds a stage back only if it has work to do, so a class that
// turns unhealthy later does not stop a pass that would change nothing.
func awaitFoundation(steps []*step, foundation []Object) error {
	if len(pick(steps, verify)) == 0 {
		return nil
	}
	for _, obj := range foundation {
		switch obj.Health.State {
		case health.Failed:
			return fmt.Errorf("%s: %s", obj.Ref, obj.Health.Message)
		case health.Progressing:
			return &NotYetError{fmt.Sprintf("%s: %s", obj.Ref, obj.Health.Message)}
		case health.Healthy:
		}
	}
	return nil
}

// stageError gathers the errors of all steps. A kind that the set itself defines
// is no error while discovery catches up with its CRD.
func stageError(set *Set, steps []*step) error {
	var problems []error
	var notYet error
	for _, s := range steps {
		switch waiting, waits := errors.AsType[*NotYetError](s.err); {
		case s.err == nil:
		case waits:
			notYet = waiting
		case apimeta.IsNoMatchError(s.err) && set.defines[s.ref.GVK.GroupKind()]:
			notYet = &NotYetError{fmt.Sprintf("the cluster to serve %s in %s, for %s", s.ref.GVK.Kind, s.ref.GVK.GroupVersion(), s.file)}
		default:
			problems = append(problems, errors.New(s.explain()))
		}
	}
	if len(problems) > 0 {
		return joinProblems(problems)
	}
	return notYet
}

// book enters what the steps came to in the ledger and the result.
func (p *Pass) book(steps []*step) {
	for _, s := range steps {
		if s.err != nil || s.action == write {
			continue
		}
		if s.change != "" {
			p.bookChange(s)
		}
		if due := s.entry.repairs.next(); s.action == postpone && (p.Result.RepairAt.IsZero() || due.Before(p.Result.RepairAt)) {
			p.Result.RepairAt = due
		}
		p.Ledger[s.id] = s.entry
		// To share an object that neither app changes is no clash.
		if s.entry.conceded && !s.createOnly {
			p.Result.Clashes = append(p.Result.Clashes, Clash{s.ref, s.entry.live.Owner, s.stance, s.entry.differs})
		}
		if !s.entry.exempt {
			p.Result.Objects = append(p.Result.Objects, Object{s.ref, s.health(), s.presence == cluster.Unknown || s.entry.unwatched})
		}
	}
}

func (p *Pass) bookChange(s *step) {
	p.Result.Changes = append(p.Result.Changes, Change{s.ref, s.change, s.sameIntent})
	if !s.sameIntent {
		return
	}
	s.entry.repairs = s.entry.repairs.plusOne(time.Now())
	if s.entry.repairs.count == freeRepairs {
		p.Result.Fights = append(p.Result.Fights, Fight{s.ref, rival(s.live, p.Owner)})
	}
}
