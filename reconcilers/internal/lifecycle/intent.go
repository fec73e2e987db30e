package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

const (
	// intentTimeout covers a request that runs into its timeout, and then the time
	// that a service may take to show the result.
	intentTimeout = 90 * time.Second

	// shutdownGrace is how long a shutdown waits for the answer to a request to create.
	shutdownGrace = 10 * time.Second
)

// observeServerNamed observes a resource that may have no id yet, or no longer.
func (p *pass[T]) observeServerNamed(ctx context.Context, resource ServerNamed) (Observation, error) {
	p.recallOutcome(resource)
	switch {
	case resource.ID() != "":
		return p.observeBound(ctx, resource)
	case p.status.Intent != nil:
		// The answer was lost. If a person says that there is no result, the intent ends.
		_, err := p.adoptOr(ctx, resource, func(Listing) { p.status.Intent = nil })
		return Observation{}, err
	default:
		return Observation{}, nil
	}
}

func (p *pass[T]) observeBound(ctx context.Context, resource ServerNamed) (Observation, error) {
	asked := time.Now()
	seen, err := resource.Observe(ctx)
	if err != nil {
		return Observation{}, err
	}
	if seen.Exists {
		p.status.Intent = nil
		return seen, p.checkDuplicates(ctx, resource)
	}
	id, tracking := resource.ID(), resource.Tracking()
	if err := awaitMissing(p.claimOf(p.obj, resource), seen.RecreateOnlyOnRequest, asked); err != nil {
		return Observation{}, err
	}
	p.status.Intent = nil
	resource.Bind("")
	if p.deleting() {
		return Observation{}, nil
	}
	tracking.AbandonedIDs = append(tracking.AbandonedIDs, id)
	return Observation{}, Wait(reasonVanished, "%s was deleted outside the cluster and will be made again", id)
}

// awaitMissing returns nil if an object may let go of an id that the service doesn't know.
func awaitMissing(self claim, recreateOnlyOnRequest bool, asked time.Time) error {
	neverSeen := self.intent != nil
	switch {
	case neverSeen && asked.Before(self.intent.Deadline.Time):
		return Wait(reasonUnconfirmed, "%s was created, but the service doesn't show it yet", self.id)
	case self.annotation(api.RecreateAnnotation) == self.id:
		return nil
	case neverSeen:
		return stallOnMissing(self, reasonOutcomeUnknown, "%s was created, but the service has never shown it", self.id)
	case recreateOnlyOnRequest && !self.deleting:
		return Stall(reasonVanished, "%s was deleted outside the cluster. Delete this object too, or annotate it with "+
			api.RecreateAnnotation+"=%[1]s to ask for a new one", self.id)
	default:
		return nil
	}
}

// checkDuplicates costs nothing unless an earlier request's result is in doubt.
func (p *pass[T]) checkDuplicates(ctx context.Context, resource ServerNamed) error {
	tracking := resource.Tracking()
	if tracking.DeletionRequested || tracking.Unanswered == nil && len(tracking.AbandonedIDs) == 0 {
		return nil
	}
	listing, err := resource.Search(ctx)
	if err != nil {
		return err
	}
	self, claims, err := p.readClaims(ctx, resource)
	if err != nil {
		return err
	}
	return evidence{listing: listing, self: self, claims: claims}.checkDuplicates()
}

// createServerNamed sends the request only after its intent is stored.
func (p *pass[T]) createServerNamed(ctx context.Context, resource ServerNamed) error {
	// A stale object may lack the intent of a request that was sent, and must not speak for it.
	if err := p.store.checkpoint(ctx); err != nil {
		return err
	}
	before, err := p.adoptOr(ctx, resource, func(listing Listing) {
		p.status.Intent = &api.Intent{
			Fingerprint: listing.Fingerprint,
			Settings:    listing.Settings,
			Preexisting: listing.Matching,
			Deadline:    metav1.NewTime(time.Now().Add(intentTimeout)).Rfc3339Copy(),
		}
		p.rememberOutcome("")
	})
	if err != nil {
		return err
	}
	if err := p.checkTurn(ctx, resource, before); err != nil {
		p.status.Intent = nil
		return err
	}
	return p.send(ctx, resource)
}

// checkTurn reads the claims once more after the intent is stored. Of two processes that store
// one for the same spec, at least one then sees the other's.
func (p *pass[T]) checkTurn(ctx context.Context, resource ServerNamed, e evidence) (err error) {
	if _, e.claims, err = p.readClaims(ctx, resource); err != nil {
		return err
	}
	found, err := e.identify()
	if found.id != "" {
		return Wait(reasonAwaitingHandover, "about to take over %s", found.id)
	}
	return err
}

func (p *pass[T]) send(ctx context.Context, resource ServerNamed) error {
	ctx, cancel := withGrace(ctx, shutdownGrace)
	defer cancel()
	p.forgetOutcome()
	err := resource.Create(ctx)
	if err == nil {
		p.rememberOutcome(resource.ID())
		return p.store.saveStatus(ctx)
	}
	if errors.As(err, new(noEffectError)) {
		p.rememberOutcome("")
		p.status.Intent = nil
		return cmp.Or(p.store.saveStatus(ctx), err)
	}
	return err
}

// withGrace returns a context that ends some time after its parent.
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}

// adoptOr looks for a resource that is this object's, and adopts it. Only if
// there is none does it call otherwise, store what that changed, and return no error.
func (p *pass[T]) adoptOr(ctx context.Context, resource ServerNamed, otherwise func(Listing)) (e evidence, err error) {
	// The service is asked before the cluster: whatever another object has made
	// by then is preceded by that object's claim.
	e.listedAt = time.Now()
	if e.listing, err = resource.Search(ctx); err != nil {
		return e, err
	}
	p.claiming.Lock()
	defer p.claiming.Unlock()
	if e.self, e.claims, err = p.readClaims(ctx, resource); err != nil {
		return e, err
	}

	found, err := e.identify()
	if found.overdue {
		p.status.Intent.Overdue = true
	}
	if err != nil {
		return e, err
	}
	if tracking := resource.Tracking(); found.id == "" || found.id != e.self.adopts() {
		// Unless a person has named it, the result of an unanswered request may be yet to show.
		tracking.Unanswered = cmp.Or(tracking.Unanswered, p.status.Intent.DeepCopy())
	}
	if found.id == "" {
		otherwise(e.listing)
		return e, p.store.saveStatus(ctx)
	}
	return e, p.adopt(ctx, resource, found)
}

func (p *pass[T]) adopt(ctx context.Context, resource ServerNamed, found identity) error {
	resource.Bind(found.id)
	from := found.predecessor
	if from == nil {
		return cmp.Or(p.store.saveStatus(ctx), Wait(reasonAdopted, "adopted %s", found.id))
	}
	// What was in doubt for the predecessor stays so.
	tracking := resource.Tracking()
	p.status.Intent, tracking.Unanswered = from.intent, cmp.Or(tracking.Unanswered, from.Unanswered)
	tracking.AbandonedIDs = append(tracking.AbandonedIDs, from.AbandonedIDs...)
	defer p.wake.Enqueue(from.owner)
	return cmp.Or(p.store.saveStatus(ctx), Wait(reasonAdopted, "took over %s from %s", found.id, from.owner))
}
