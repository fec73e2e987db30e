package kustomization

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

var notFound = health.Verdict{State: health.Progressing, Message: "not found"}

// healthChecks gives the health of the objects that spec.healthChecks names.
func (p *pass) healthChecks(ctx context.Context, applied []apply.Object) []apply.Object {
	var objects []apply.Object
	for _, check := range p.ks.Spec.HealthChecks {
		ref, err := p.locateCheck(check)
		if err != nil {
			objects = append(objects, unreadable(ref, err))
		} else if i := slices.IndexFunc(applied, func(obj apply.Object) bool { return sameObject(obj.Ref, ref) }); i >= 0 {
			objects = append(objects, applied[i])
		} else {
			objects = append(objects, p.checkForeign(ctx, ref))
		}
	}
	return objects
}

func (p *pass) locateCheck(check meta.NamespacedObjectKindReference) (cluster.Ref, error) {
	ref := cluster.Ref{GVK: schema.FromAPIVersionAndKind(cmp.Or(check.APIVersion, "apps/v1"), check.Kind), Name: check.Name}
	namespaced, err := p.Client.Namespaced(ref.GVK)
	if namespaced || err != nil {
		ref.Namespace = cmp.Or(check.Namespace, p.ks.Namespace)
	}
	return ref, err
}

// checkForeign judges an object that the Kustomization does not apply. The
// watch runs as Lockstep, so it is consulted only after a read under the
// Kustomization's own identity has been allowed.
func (p *pass) checkForeign(ctx context.Context, ref cluster.Ref) apply.Object {
	scope := cluster.Scope{Ref: ref}
	if p.memory.checked.Has(ref) {
		switch seen, presence := p.Watches.Lookup(scope, ref); presence {
		case cluster.Present:
			return apply.Object{Ref: ref, Health: seen.Health}
		case cluster.Absent:
			return apply.Object{Ref: ref, Health: notFound}
		case cluster.Unknown:
		}
	}

	obj := apply.Object{Ref: ref, Health: notFound}
	live, err := p.Client.Get(ctx, ref)
	if err == nil {
		obj.Health = health.Of(live)
	} else if !apierrors.IsNotFound(err) {
		return unreadable(ref, err)
	}
	p.memory.checked.Insert(ref)
	p.Watches.Open(ctx, p.Owner, sets.New(scope))
	// The object may have changed before the subscription began.
	seen, presence := p.Watches.Lookup(scope, ref)
	obj.Unwatched = presence == cluster.Unknown || presence == cluster.Present && seen.Health != obj.Health
	return obj
}

func unreadable(ref cluster.Ref, err error) apply.Object {
	return apply.Object{Ref: ref, Health: health.Verdict{State: health.Progressing, Message: fmt.Sprint(err)}, Unwatched: true}
}

func sameObject(a, b cluster.Ref) bool {
	return a.Name == b.Name && a.Namespace == b.Namespace && a.GVK.GroupKind() == b.GVK.GroupKind()
}
