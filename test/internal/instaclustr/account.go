package instaclustr

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Behaviour sets how an account acts. With the zero value everything happens
// at once, and an identical second request makes a duplicate.
type Behaviour struct {
	// ProvisioningTime is how long a new peering takes to become ACTIVE.
	ProvisioningTime time.Duration
	// DeletionTime is how long a deleted peering can still be read.
	DeletionTime time.Duration
	// VisibilityLag is how long a new peering is missing from reads and lists.
	VisibilityLag time.Duration
	// RefuseDuplicates answers 409 to a request that equals an existing peering.
	RefuseDuplicates bool
}

// A Stage is something that takes time, and that Hold can stop.
type Stage int

// The stages in a peering's life.
const (
	Visibility Stage = iota
	Provisioning
	Deletion
)

// A Call is one of the API's operations.
type Call int

// The operations on peerings.
const (
	Create Call = iota
	Get
	List
	Delete
)

// Account is one customer's view of the service. It is safe for concurrent use.
type Account struct {
	ID       string
	Username string
	APIKey   string

	behaviour Behaviour

	mu       sync.Mutex
	peerings []*peering
	held     map[Stage]bool
	faults   []*Injection
	requests map[Call]int
}

func newAccount(behaviour Behaviour) *Account {
	return &Account{
		ID:        uuid.NewString(),
		Username:  "user-" + rand.Text(),
		APIKey:    rand.Text(),
		behaviour: behaviour,
		held:      map[Stage]bool{},
		requests:  map[Call]int{},
	}
}

// Hold keeps peerings from completing a stage until release is called. Those
// that are already past it stay so.
func (a *Account) Hold(stage Stage) (release func()) {
	set := func(held bool) {
		defer a.lock()()
		a.held[stage] = held
	}
	set(true)
	return func() { set(false) }
}

// Requests counts the authenticated requests of one kind, failed ones included.
func (a *Account) Requests(call Call) int {
	defer a.lock()()
	return a.requests[call]
}

// lock takes the account and brings it up to the present. Time passes only
// here, so the simulator needs no timers.
func (a *Account) lock() (unlock func()) {
	a.mu.Lock()
	a.advancePeerings()
	return a.mu.Unlock
}

// completed reports whether a stage that began at start is over.
func (a *Account) completed(stage Stage, start time.Time, takes time.Duration) bool {
	return !a.held[stage] && time.Since(start) >= takes
}
