package apply

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// Rehearsal is what applying one object would come to.
type Rehearsal struct {
	// Exists is set if the object is there already.
	Exists bool
	// Exempt is set if a mark tells Lockstep to leave it alone.
	Exempt bool
	// Replaced is set if force would delete it and make it again.
	Replaced bool
	// Err is the refusal. If the object exists, it may quote its live values.
	Err error
}

// Rehearse takes an object as far as a Pass would before writing it.
func Rehearse(ctx context.Context, client *cluster.Client, owner cluster.Owner, obj kustomize.Object, policy Policy) Rehearsal {
	d, err := newDesired(owner, obj)
	rules, rulesErr := parseIgnoreRules(policy.Ignore)
	if err := cmp.Or(err, rulesErr); err != nil {
		return Rehearsal{Err: err}
	}
	d.submit(policy, rules, obj.Unstructured)
	namespaced, unserved := client.Namespaced(d.ref.GVK)
	s := newStep(d, namespaced, unserved)
	if s.action != verify {
		return Rehearsal{Exempt: s.entry.exempt, Err: s.err}
	}
	live, err := client.Get(ctx, s.ref)
	switch {
	case apierrors.IsNotFound(err):
	case err != nil:
		return Rehearsal{Err: err}
	case mark.HandsOff(live), s.createOnly:
		return Rehearsal{Exists: true, Exempt: true}
	}
	p := &Pass{Client: client, Guard: policy.Guard}
	if s.live = live; live != nil {
		if err := p.yield(ctx, s); err != nil {
			return Rehearsal{Exists: true, Err: err}
		}
	}
	if _, err = client.DryRun(ctx, s.ref, s.manifest); err == nil {
		return Rehearsal{Exists: live != nil}
	}
	d.ref = s.ref
	err = p.checkReplacement(ctx, d, live, err)
	return Rehearsal{Exists: live != nil, Replaced: err == nil, Err: err}
}
