package instaclustr

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// rateLimit is how many requests a user may make in any second.
const rateLimit = 35

// Behaviour sets how an account acts. Each flag picks the other reading of a
// point on which the API's description is silent. With the zero value everything
// happens at once.
type Behaviour struct {
	// ProvisioningTime is how long a new resource takes to work.
	ProvisioningTime time.Duration
	// DeletionTime is how long a deleted resource can still be read.
	DeletionTime time.Duration
	// VisibilityLag is how long a new resource is missing from reads and lists.
	VisibilityLag time.Duration

	// RefuseDuplicates answers 409 to a request that equals an existing resource.
	RefuseDuplicates bool
	// RefuseSecondDelete answers 409 while a deletion is under way.
	RefuseSecondDelete bool
	// KeepTombstones goes on showing a deleted AWS peering, as "deleted".
	KeepTombstones bool
	// MaskProperties shows asterisks for a mirror's connection properties.
	MaskProperties bool
	// ForbidForeign answers 403, not 404, about what is another account's.
	ForbidForeign bool
	// BareEmptyLists answers [], which names no account, where there is nothing to list. That
	// includes the mirrors of another account's cluster.
	BareEmptyLists bool
	// QuoteNumbers writes averages as strings, as the description's examples do.
	QuoteNumbers bool
}

// A Stage is something that takes time, and that Hold can stop.
type Stage int

// The stages in a resource's life.
const (
	Visibility Stage = iota
	Provisioning
	Deletion
)

// A Call is one of the API's operations.
type Call int

// The operations.
const (
	Create Call = iota
	Get
	List
	Update
	Delete
	ListClusters
	GetCluster
)

// Account is one customer's view of the service. It is safe for concurrent use.
type Account struct {
	ID       string
	Username string
	APIKey   string

	behaviour Behaviour
	owners    *owners

	mu         sync.Mutex
	resources  []*resource
	clusters   []*cluster
	held       map[Stage]bool
	faults     []*Injection
	requests   map[Call]int
	lastSecond []time.Time
	throttled  int
}

func newAccount(behaviour Behaviour, owners *owners) *Account {
	return &Account{
		ID:        uuid.NewString(),
		Username:  "user-" + rand.Text(),
		APIKey:    rand.Text(),
		behaviour: behaviour,
		owners:    owners,
		held:      map[Stage]bool{},
		requests:  map[Call]int{},
	}
}

// Hold keeps resources from completing a stage until release is called. Those
// that are already past it stay so.
func (a *Account) Hold(stage Stage) (release func()) {
	set := func(held bool) {
		defer a.lock()()
		a.held[stage] = held
	}
	set(true)
	return func() { set(false) }
}

// Requests counts the requests for one operation that came within the rate
// limit, failed ones included.
func (a *Account) Requests(call Call) int {
	defer a.lock()()
	return a.requests[call]
}

// Throttled counts the requests that came above the rate limit.
func (a *Account) Throttled() int {
	defer a.lock()()
	return a.throttled
}

func (a *Account) admit() bool {
	defer a.lock()()
	a.lastSecond = slices.DeleteFunc(a.lastSecond, func(at time.Time) bool { return time.Since(at) >= time.Second })
	if len(a.lastSecond) >= rateLimit {
		a.throttled++
		return false
	}
	a.lastSecond = append(a.lastSecond, time.Now())
	return true
}

// lock takes the account and brings it up to the present. Time passes only
// here, so the simulator needs no timers.
func (a *Account) lock() (unlock func()) {
	a.mu.Lock()
	a.advance()
	return a.mu.Unlock
}

// completed reports whether a stage that began at start is over.
func (a *Account) completed(stage Stage, start time.Time, takes time.Duration) bool {
	return !a.held[stage] && time.Since(start) >= takes
}

// owners knows whose each resource and Kafka Connect cluster is.
type owners struct {
	mu   sync.Mutex
	byID map[string]*Account
}

// claim reports whether the id is the account's. The first to name an id has it.
func (o *owners) claim(id string, account *Account) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byID[id] == nil {
		o.byID[id] = account
	}
	return o.byID[id] == account
}
