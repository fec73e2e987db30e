package engine

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// A storageClass is what was learnt of one for the sake of a volume claim.
type storageClass struct {
	waitsForConsumer bool
	// problem says why that is unknown, and isPassing is set if asking again may help.
	problem   string
	isPassing bool
	// version is zero unless the class was read.
	version cluster.Hash
}

func storageClassScope(name string) cluster.Scope {
	return cluster.Scope{Ref: cluster.Ref{GVK: storagev1.SchemeGroupVersion.WithKind("StorageClass"), Name: name}}
}

// byStorageClass judges anew an unbound volume claim that no pod uses. If its class binds only for
// a consumer, the claim is all that it can be, and a workload that mounts it answers for the rest.
func (in inspector) byStorageClass(ctx context.Context, claim apply.Object) apply.Object {
	class := in.storageClass(ctx, claim.Health.UnusedClaimClass)
	switch claim.Health.UnusedClaimClass = ""; {
	case class.waitsForConsumer:
		claim.Health = health.Verdict{State: health.Healthy}
	case class.problem != "":
		problem := ", and its storage class " + class.problem
		claim.Health.Message, claim.Health.Outline = claim.Health.Message+problem, claim.Health.Outline+problem
		claim.Unwatched = claim.Unwatched || class.isPassing
	}
	return claim
}

// storageClass reads as Lockstep itself, since an account that is confined to a namespace may
// not. It does so once for each version of the class or, without a watch, once an interval.
func (in inspector) storageClass(ctx context.Context, name string) storageClass {
	scope := storageClassScope(name)
	in.applier.Watches.Open(ctx, in.app.Key, sets.New(scope))
	seen, presence := in.applier.Watches.Lookup(scope, scope.Ref)
	class, known := in.cache.storageClasses[name]
	switch {
	case presence == cluster.Absent:
		class = storageClass{problem: "does not exist"}
	case !known, class.isPassing, presence == cluster.Present && seen.Fingerprint != class.version:
		class = readStorageClass(ctx, in.applier.Client.Cluster, scope.Ref)
	}
	in.cache.storageClasses[name] = class
	return class
}

func readStorageClass(ctx context.Context, c *cluster.Cluster, ref cluster.Ref) storageClass {
	var live *unstructured.Unstructured
	api, err := c.As("")
	if err == nil {
		live, err = api.Get(ctx, ref)
	}
	switch {
	case apierrors.IsNotFound(err):
		return storageClass{problem: "does not exist", isPassing: true}
	case err != nil:
		return storageClass{problem: "cannot be read", isPassing: !apierrors.IsForbidden(err)}
	}
	return storageClass{waitsForConsumer: health.WaitsForConsumer(live), version: cluster.VersionOf(live)}
}
