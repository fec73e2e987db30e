package lifecycle

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// intentTimeout covers a request that runs into its timeout, and then the time
// that a service may take to show the result.
const intentTimeout = 90 * time.Second

// observeServerNamed observes a resource that may have no id yet, or no longer.
func (p *pass[T]) observeServerNamed(ctx context.Context, resource ServerNamed) (Observation, error) {
	switch {
	case resource.ID() != "":
		return p.observeBound(ctx, resource)
	case p.status.Intent != nil:
		// The answer was lost. If there is certainly no result, the intent ends.
		return Observation{}, p.adoptOr(ctx, resource, func(Listing) { p.status.Intent = nil })
	default:
		return Observation{}, nil
	}
}

func (p *pass[T]) observeBound(ctx context.Context, resource ServerNamed) (Observation, error) {
	id, intent, asked := resource.ID(), p.status.Intent, time.Now()
	seen, err := resource.Observe(ctx)
	if err != nil {
		return Observation{}, err
	}
	if !seen.Exists && intent != nil && asked.Before(intent.Deadline.Time) {
		return Observation{}, Wait(reasonUnconfirmed, "%s was created, but the service doesn't show it yet", id)
	}
	p.status.Intent = nil
	if seen.Exists {
		return seen, nil
	}
	resource.Bind("")
	if p.deleting() {
		return Observation{}, nil
	}
	return Observation{}, Wait(reasonVanished, "%s was deleted outside the cluster and will be made again", id)
}

// createServerNamed sends the request only after its intent is stored.
func (p *pass[T]) createServerNamed(ctx context.Context, resource ServerNamed) error {
	err := p.adoptOr(ctx, resource, func(listing Listing) {
		p.status.Intent = &api.Intent{
			Fingerprint: listing.Fingerprint,
			Preexisting: listing.Matching,
			Deadline:    metav1.NewTime(time.Now().Add(intentTimeout)).Rfc3339Copy(),
		}
	})
	if err != nil {
		return err
	}
	err = resource.Create(ctx)
	if errors.As(err, new(noEffectError)) {
		p.status.Intent = nil
	}
	return err
}

// adoptOr looks for a resource that is this object's, and adopts it. Only if
// there is none does it call otherwise, store what that changed, and return nil.
func (p *pass[T]) adoptOr(ctx context.Context, resource ServerNamed, otherwise func(Listing)) error {
	// The service is asked before the cluster: whatever another object has made
	// by then is preceded by that object's claim.
	asked := time.Now()
	listing, err := resource.Search(ctx)
	if err != nil {
		return err
	}
	p.claiming.Lock()
	defer p.claiming.Unlock()
	claims, err := p.claimsBesides(ctx, p.obj)
	if err != nil {
		return err
	}

	id, err := evidence{listing, claims, p.status.Intent, p.obj.GetAnnotations(), asked}.identify()
	if err != nil {
		return err
	}
	if id == "" {
		otherwise(listing)
		return p.store.saveStatus(ctx)
	}
	resource.Bind(id)
	if err := p.store.saveStatus(ctx); err != nil {
		return err
	}
	return Wait(reasonAdopted, "adopted %s", id)
}
