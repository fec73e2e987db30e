// Package lifecycle is the one loop behind every embedded reconciler.
//
// A kind says how to observe, create, update and delete what its objects stand
// for or, if all of that is safe to repeat, how to converge. The loop owns the
// finalizer, the intent to create, the conditions, the events, polling and
// backoff. It never writes a spec.
package lifecycle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// Kind describes one kind of object to the loop.
type Kind[T client.Object] struct {
	// New returns an empty object.
	New func() T

	// Status returns the part of the object's status that the loop maintains.
	Status func(T) *api.Status

	// Resource returns what the object stands for. It does no I/O.
	Resource func(T) Resource

	// Converger takes the place of Resource for a kind that orders its own steps.
	Converger func(T, Checkpoint) Converger

	// Release, if set, frees whatever was kept on the object's behalf. It runs once the
	// resource is gone, and also if somebody else removes the object's finalizer. It must be
	// idempotent.
	Release func(context.Context, types.NamespacedName) error

	// Watch, if set, names what else wakes an object: its children, related
	// objects, or a channel.
	Watch func(*builder.Builder)

	// Poll, if set, is the longest time between two looks at an object.
	Poll time.Duration

	// MirrorStatus, if set, copies each verdict into status fields of the kind's own.
	MirrorStatus func(T, Verdict)

	// InheritedFinalizers has the finalizers of an operator that Lockstep takes over from.
	// The loop replaces them with its own.
	InheritedFinalizers []string
}

// Resource is what one object stands for, inside the cluster or outside. Its
// methods record what they learn in the object's status, which the loop stores.
//
// An error made by Wait or Stall sets the conditions. Any other is retried with
// backoff, and makes readiness unknown.
type Resource interface {
	// Observe reports absence only when it is certain.
	Observe(context.Context) (Observation, error)

	// Create is called when Observe found nothing.
	Create(context.Context) error

	// Delete asks for removal, which Observe then confirms. It may be repeated.
	Delete(context.Context) error
}

// Converger brings about an object's spec in steps that are safe to repeat. It
// treats the status and errors as a Resource does.
type Converger interface {
	// Converge goes as far as it can without waiting.
	Converge(context.Context) (Verdict, error)
}

// Finalizer is a Converger that has to clean up, or that owns objects. No other gets a
// finalizer. Finalize is not called for an object that goes because its CRD does.
type Finalizer interface {
	Converger

	// Finalize returns nil once nothing is left.
	Finalize(context.Context) error
}

// Checkpoint stores the object's status at once. It fails if the object was stale,
// even with nothing to store, so it can guard an effect that must not be repeated.
type Checkpoint func(context.Context) error

// Updatable is a Resource that can change after its creation.
type Updatable interface {
	Resource

	// Update is called when Observe found a difference.
	Update(context.Context) error
}

// ServerNamed is a Resource whose id the service chooses, so that repeating Create
// would make a second one. The loop stores an intent before each Create, and
// searches for the result if the answer is lost. It repeats a Create that may have
// had an effect only when a person asks, and hands the id of a deleted object to a
// new one with the same spec. It calls Observe and Delete only while there is an
// id. Create sets the id, and marks with NoEffect those errors after which nothing
// can have been made.
type ServerNamed interface {
	Resource

	// ID returns the id in the object's status, if any.
	ID() string

	// Bind records an id, and drops what was known about the one before. The
	// empty id unbinds.
	Bind(id string)

	// Search lists the service's resources. It precedes every Create.
	Search(context.Context) (Listing, error)

	// Tracking returns a part of the object's status that the loop maintains.
	Tracking() *api.Tracking

	// Compare says whether another object of the kind asks for the same resource. It does no
	// I/O, and gives the same answer both ways.
	Compare(ServerNamed) Likeness
}

// Likeness is what Compare found.
type Likeness struct {
	// Equal is set unless the two objects are known to ask for different resources.
	Equal bool
	// Unverified names what the service doesn't show, if the two may differ in it.
	Unverified string
}

// Observation is what Observe saw.
type Observation struct {
	Exists bool
	// RecreateOnlyOnRequest stalls the object of a ServerNamed resource that has vanished.
	RecreateOnlyOnRequest bool
	// Difference says how an Updatable differs from the spec, if it does.
	Difference string
	// Verdict judges a resource that exists and does not differ.
	Verdict Verdict
}

// Listing is what Search found.
type Listing struct {
	// Fingerprint is equal for objects whose resources cannot be told apart.
	Fingerprint string
	// Matching has the ids of the resources that Create could have made.
	Matching []string
	// Others has the remaining ids.
	Others []string
	// Settings is a hash of the fields that Create would send and the fingerprint leaves out,
	// as far as the service shows them. SettingsOf has the same for each matching id.
	Settings   string
	SettingsOf map[string]string
}

// Match adds a resource that Create could have made.
func (l *Listing) Match(id, settings string) {
	if l.SettingsOf == nil {
		l.SettingsOf = map[string]string{}
	}
	l.Matching, l.SettingsOf[id] = append(l.Matching, id), settings
}
