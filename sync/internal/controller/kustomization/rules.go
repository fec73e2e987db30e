package kustomization

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// ruling is the verdict of healthCheckExprs on one version of an object.
type ruling struct {
	version cluster.Hash
	verdict health.Verdict
}

// byRules judges anew the objects that healthCheckExprs covers. An expression needs
// the whole object, so that is read whenever a watch sees another version.
func (p *pass) byRules(ctx context.Context, objects []apply.Object) []apply.Object {
	if len(p.memory.rules) == 0 {
		return objects
	}
	for _, change := range p.Result.Changes {
		// The watch may not have heard of it yet.
		delete(p.memory.rulings, change.Ref)
	}
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if p.memory.rules.Cover(obj.Ref.GVK.GroupKind()) {
			ruled := p.byRule(ctx, obj.Ref)
			// A Job that its TTL has removed keeps its outcome.
			if expired := ruled.Health == notFound && obj.Ref.GVK.Kind == "Job"; !expired {
				objects[i].Health = ruled.Health
			}
			objects[i].Unwatched = obj.Unwatched || ruled.Unwatched
		}
	}
	return objects
}

func (p *pass) byRule(ctx context.Context, ref cluster.Ref) apply.Object {
	scope := cluster.Scope{Ref: ref, EveryVersion: true}
	if _, applied := p.Inventory[ref.ID()]; applied {
		scope.Ref = cluster.Owned(ref.GVK).Ref
	}
	p.memory.extraScopes.Insert(scope)
	p.Watches.Open(ctx, p.Owner, sets.New(scope))
	seen, presence := p.Watches.Lookup(scope, ref)
	if last, known := p.memory.rulings[ref]; known && presence == cluster.Present && seen.Fingerprint == last.version {
		return apply.Object{Ref: ref, Health: last.verdict}
	}

	live, err := p.Client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return apply.Object{Ref: ref, Health: notFound, Unwatched: presence == cluster.Unknown}
	} else if err != nil {
		return unreadable(ref, err)
	}
	p.memory.rulings[ref] = ruling{cluster.VersionOf(live), p.memory.rules.Of(ctx, live)}
	return apply.Object{Ref: ref, Health: p.memory.rulings[ref].verdict, Unwatched: presence == cluster.Unknown}
}
