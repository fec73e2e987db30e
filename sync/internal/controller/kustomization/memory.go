package kustomization

import (
	"cmp"
	"reflect"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	firstRetry     = 500 * time.Millisecond
	intervalJitter = 0.05
)

// memory is what passes leave for each other. It saves work and no more: all
// that must last is in the status.
type memory struct {
	generation  int64
	requestedAt string
	snapshot    string // The ID of the one that the last pass saw.
	seenAt      time.Time

	// secrets are those of the last variables, and nil before any were read.
	secrets   *redact.Values
	variables *variables // Nil when they must be read again.
	renders   kustomize.Cache
	rendered  *kustomize.Result
	set       *apply.Set // Made from rendered.
	ledger    apply.Ledger
	// checked are the healthChecks targets that this identity has proved it may read.
	checked sets.Set[cluster.Ref]
	// references are the versions of the watched ConfigMaps and Secrets.
	references map[cluster.Ref]cluster.Hash
	target     *target

	// specErr is what is wrong with the spec's expressions.
	specErr     error
	rules       health.Rules
	rulings     map[cluster.Ref]ruling
	ignore      []kustomizev1.IgnoreRule
	extraScopes sets.Set[cluster.Scope]
	// podTroubles explain unhealthy objects.
	podTroubles map[apply.Object]string
	course      course

	standing  standing
	approvals approvals
	// waitingSince is zero unless a prune or a hand-over waits.
	waitingSince time.Time

	// restartWaits is set from a change until a status with fresh deadlines is stored.
	restartWaits bool

	// observed is the last comparison with Flux that was logged.
	observed string

	sweptAt time.Time
	sweepAt time.Time
	retryAt time.Time
	backoff time.Duration
}

func newMemory(ks *kustomizev1.Kustomization) *memory {
	return &memory{
		requestedAt: ks.Status.LastHandledReconcileAt,
		ledger:      apply.Ledger{},
		checked:     sets.New[cluster.Ref](),
		rulings:     map[cluster.Ref]ruling{},
		extraScopes: sets.New[cluster.Scope](),
		podTroubles: map[apply.Object]string{},
	}
}

// begin forgets what a request, a new spec or the interval makes doubtful.
func (m *memory) begin(ks *kustomizev1.Kustomization, requestedAt string, now time.Time) {
	requested := requestedAt != "" && requestedAt != m.requestedAt
	if requested {
		clear(m.ledger)
		m.requestedAt, m.restartWaits = requestedAt, true
	}
	if requested || ks.Generation != m.generation {
		m.adopt(ks)
		m.resetBackoff()
	} else if m.sweepAt.IsZero() || now.Before(m.sweepAt) {
		return
	}

	m.ledger.Sweep()
	m.variables = nil
	clear(m.checked)
	clear(m.podTroubles)
	m.sweptAt, m.sweepAt = now, time.Time{}
	if interval := ks.Spec.Interval.Duration; interval > 0 {
		m.sweepAt = now.Add(wait.Jitter(interval, intervalJitter))
	}
}

// adopt takes in a spec, which may be new.
func (m *memory) adopt(ks *kustomizev1.Kustomization) {
	m.generation, m.set, m.waitingSince = ks.Generation, nil, time.Time{}
	m.approvals.forgetHistory()
	if !reflect.DeepEqual(m.ignore, ks.Spec.Ignore) {
		// What was left to drift may have to be put back.
		m.ignore = ks.Spec.Ignore
		clear(m.ledger)
	}
	m.rules, m.specErr = health.ParseRules(ks.Spec.HealthCheckExprs)
	m.specErr = cmp.Or(m.specErr, app.CheckReadyExprs(ks))
	clear(m.rulings)
	clear(m.extraScopes)
}

// see notes the snapshot of this pass. A new commit may come with new variables,
// and deserves prompt retries.
func (m *memory) see(snap snapshot.Snapshot) {
	if snap.ID() != m.snapshot {
		m.snapshot, m.seenAt, m.variables, m.waitingSince = snap.ID(), time.Now(), nil, time.Time{}
		m.approvals.forgetHistory()
		clear(m.podTroubles)
		m.resetBackoff()
	}
}

func (m *memory) resetBackoff() { m.retryAt, m.backoff = time.Time{}, 0 }

// schedule returns when the next pass is due if nothing wakes it before.
func (m *memory) schedule(ks *kustomizev1.Kustomization, result outcome, repairAt, now time.Time) time.Time {
	switch {
	case !result.retry:
		m.resetBackoff()
	case !now.Before(m.retryAt):
		// Only a pass that was due lengthens the backoff, not one that a watch woke.
		m.backoff = max(firstRetry, min(2*m.backoff, ks.GetRetryInterval()))
		m.retryAt = now.Add(m.backoff)
	}
	return kube.Earliest(m.sweepAt, m.retryAt, repairAt, result.wakeAt)
}

func (m *memory) checkedScopes() sets.Set[cluster.Scope] {
	scopes := m.extraScopes.Clone()
	for ref := range m.checked {
		scopes.Insert(cluster.Scope{Ref: ref})
	}
	return scopes
}
