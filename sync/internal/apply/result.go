package apply

import (
	"fmt"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Result is what applying did and saw.
type Result struct {
	Changes []Change
	// Repairs say more of the changes that undid drift.
	Repairs []Repair
	// Objects are those of the set whose health counts.
	Objects []Object
	// Fights are the objects whose repairs have just begun to be slowed.
	Fights  []Fight
	Clashes []Clash
	Marked  []Marked
	// Left are the fields that other controllers keep.
	Left []LeftField
	// Excused describes the failed dry runs of objects that need no write.
	Excused []string
	// Drifted are the objects that differ, and that the policy says only to report.
	Drifted []cluster.Ref
	// RepairAt is when the first postponed repair is due.
	RepairAt time.Time
	// Verified counts the objects that the API server was asked about, and Spared the others.
	Verified, Spared int

	setAside []*step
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
	Action Verb
	// Repair is set if the write undid drift, and Git had not changed.
	Repair bool
	// KeepsSpec is [cluster.Observation.KeepsSpecOf] the version before.
	KeepsSpec bool
}

// String gives the change as Flux's events do.
func (c Change) String() string { return c.Ref.String() + " " + string(c.Action) }

// Verb is what a write did, in kubectl's words.
type Verb string

// The verbs.
const (
	Created    Verb = "created"
	Configured Verb = "configured"
	Deleted    Verb = "deleted"
)

// A Repair is a write that undid drift.
type Repair struct {
	Ref        cluster.Ref
	WasDeleted bool
	// Rival is who had most likely changed the object.
	Rival string
}

// String is the message of an event. Kubernetes keeps no record of who has deleted an object.
func (r Repair) String() string {
	if r.WasDeleted {
		return r.Ref.String() + " was deleted, and is made again"
	}
	return r.Ref.String() + " was changed by " + r.Rival + ", and is put back"
}

// Fight is an object that somebody else keeps changing.
type Fight struct {
	Ref   cluster.Ref
	Rival string
}

// A Clash is an object of the set that is left to another app.
type Clash struct {
	Ref   cluster.Ref
	Owner cluster.Owner
	// Undecided is set while that app has yet to render the commit.
	Undecided bool
	// Differs is set if the object lacks something that the set gives it.
	Differs bool
}

// An ObjectError is a failure to apply or delete one object.
type ObjectError struct {
	Ref     cluster.Ref
	Message string
}

func (e *ObjectError) Error() string { return e.Message }

// NotYetError says that a stage needs something of an earlier one, such as a
// CRD that is not established.
type NotYetError struct{ Awaited string }

func (e *NotYetError) Error() string { return "waiting for " + e.Awaited }

// CheckFoundation returns why the objects that later stages build on are not ready, or nil.
func CheckFoundation(foundation []Object) error {
	for _, obj := range foundation {
		switch message := fmt.Sprintf("%s: %s", obj.Ref, obj.Health.Message); obj.Health.State {
		case health.Failed:
			return &ObjectError{obj.Ref, message}
		case health.Progressing:
			return &NotYetError{message}
		case health.Healthy:
		}
	}
	return nil
}
