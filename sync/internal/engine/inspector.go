package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// podPatience is how long the pods of an object that has failed are given to say why.
const podPatience = time.Minute

var notFound = health.Verdict{State: health.Progressing, Message: "not found"}

// healthCache spares the reads that health needs besides the watches.
type healthCache struct {
	// readable are the targets of healthChecks that the app's identity has proved it may read.
	readable sets.Set[cluster.Ref]
	// owners are the apps that apply them.
	owners map[cluster.Ref]cluster.Owner
	// byRule has the last verdict of healthCheckExprs on each object, and ruleScopes the watches
	// that say when to ask again.
	byRule     map[cluster.Ref]ruleVerdict
	ruleScopes sets.Set[cluster.Scope]
	// podReasons explain unhealthy objects.
	podReasons map[apply.Object]podReason
	// storageClasses are those of unbound volume claims, by name.
	storageClasses map[string]storageClass
}

// A podReason is what the pods of an object complain of.
type podReason struct {
	text string
	// askUntil is set for pods that have yet to complain. They may only just have been made.
	askUntil time.Time
}

type ruleVerdict struct {
	health.Verdict
	version cluster.Hash
}

func newHealthCache() healthCache {
	return healthCache{
		readable: sets.New[cluster.Ref](), byRule: map[cluster.Ref]ruleVerdict{}, ruleScopes: sets.New[cluster.Scope](),
		podReasons: map[apply.Object]podReason{}, storageClasses: map[string]storageClass{}, owners: map[cluster.Ref]cluster.Owner{},
	}
}

// scopes are the watches that health needs besides those of the inventory.
func (c healthCache) scopes() sets.Set[cluster.Scope] {
	scopes := c.ruleScopes.Clone()
	for ref := range c.readable {
		scopes.Insert(cluster.Scope{Ref: ref})
	}
	for name := range c.storageClasses {
		scopes.Insert(storageClassScope(name))
	}
	return scopes
}

// An inspector reads what the watches cannot say of an object's health.
type inspector struct {
	job
	cache healthCache
	now   time.Time
}

// judge adds the pods' own reasons to a failure. Pods are read only then, under the app's
// identity, and no more once they have spoken.
func (in inspector) judge(ctx context.Context, objects []apply.Object, start time.Time) judgement {
	objects = withholdHealth(in.job, objects, in.cache.owners)
	if j := judge(objects, start, in.app.Policy.Timeout, in.now); j.status != metav1.ConditionFalse {
		return j
	}
	explained, left := slices.Clone(objects), kube.MaxEnumerated
	for i, obj := range explained {
		if obj.Health.State == health.Healthy || left == 0 {
			continue
		}
		left--
		if reason := in.podReason(ctx, obj); reason.text != "" {
			explained[i].Health.Message = reason.text + " (" + strings.TrimSuffix(obj.Health.Message, redact.Withheld) + ")"
		} else if in.now.Before(reason.askUntil) {
			explained[i].Unwatched = true
		}
	}
	return judge(explained, start, in.app.Policy.Timeout, in.now)
}

// podReason has no text if the pods have no complaint, or cannot be read.
func (in inspector) podReason(ctx context.Context, obj apply.Object) podReason {
	last, known := in.cache.podReasons[obj]
	if known && !in.now.Before(last.askUntil) {
		return last
	}
	found := in.podsOf(ctx, obj.Ref)
	reason := podReason{text: health.PodReason(found.pods, found.areSensitive)}
	if reason.text == "" && found.areListed && health.AreYetToStart(found.pods) {
		reason.askUntil = cmp.Or(last.askUntil, in.now.Add(podPatience))
	}
	in.cache.podReasons[obj] = reason
	return reason
}

type podList struct {
	pods []corev1.Pod
	// areListed is false for an object of a kind without pods, and if they cannot be read.
	areListed, areSensitive bool
}

func (in inspector) podsOf(ctx context.Context, ref cluster.Ref) (list podList) {
	live, err := in.applier.Client.Get(ctx, ref)
	if err != nil {
		return list
	}
	if selection, ok := health.PodsOf(live); ok {
		list.pods, err = in.applier.Client.ListPods(ctx, ref.Namespace, selection)
		list.areListed = err == nil
	}
	list.areSensitive = in.applier.IsSensitive(ref, cluster.OwnerOf(live))
	return list
}

// byPods fails a workload with a malformed image as soon as a kubelet has refused that.
func (in inspector) byPods(ctx context.Context, obj apply.Object) apply.Object {
	if slices.ContainsFunc(in.podsOf(ctx, obj.Ref).pods, health.HasInvalidImageName) {
		obj.Health.State = health.Failed
	} else {
		obj.Unwatched = true
	}
	return obj
}

// awaitFirstStatus counts a new object as progressing if its kind has conditions and it has no
// status yet. It also returns those that have outlasted that wait, and when the next one will.
func (in inspector) awaitFirstStatus(ctx context.Context, objects []apply.Object) (_ []apply.Object, outlasted []string, wakeAt time.Time) {
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if obj.Health.SilentSince.IsZero() || !in.applier.Client.DeclaresConditions(ctx, obj.Ref.GVK) {
			continue
		}
		if end := obj.Health.SilentSince.Add(firstStatusPatience); in.now.Before(end) {
			objects[i].Health = health.Verdict{State: health.Progressing, Message: "its controller has written no status yet"}
			wakeAt = kube.Earliest(wakeAt, end)
		} else {
			outlasted = append(outlasted, obj.Ref.String())
		}
	}
	return objects, outlasted, wakeAt
}

// healthChecks gives the health of the objects that spec.healthChecks names.
func (in inspector) healthChecks(ctx context.Context, applied []apply.Object) (objects []apply.Object) {
	for _, check := range in.app.Policy.HealthChecks {
		ref := cluster.Ref{GVK: schema.FromAPIVersionAndKind(cmp.Or(check.APIVersion, "apps/v1"), check.Kind), Name: check.Name}
		namespaced, err := in.applier.Client.Namespaced(ref.GVK)
		if namespaced || err != nil {
			ref.Namespace = cmp.Or(check.Namespace, in.app.Namespace)
		}
		if err != nil {
			objects = append(objects, unreadable(ref, err))
		} else if i := slices.IndexFunc(applied, func(obj apply.Object) bool { return obj.Ref.Name == ref.Name && obj.Ref.ID() == ref.ID() }); i >= 0 {
			objects = append(objects, applied[i])
		} else {
			objects = append(objects, in.checkForeign(ctx, ref))
		}
	}
	return objects
}

// checkForeign judges an object that the app does not apply. The watch runs as Lockstep, so it
// is consulted only after a read under the app's own identity has been allowed.
func (in inspector) checkForeign(ctx context.Context, ref cluster.Ref) apply.Object {
	scope, watches := cluster.Scope{Ref: ref}, in.applier.Watches
	if in.cache.readable.Has(ref) {
		switch seen, presence := watches.Lookup(scope, ref); presence {
		case cluster.Present:
			in.cache.owners[ref] = seen.Owner
			return apply.Object{Ref: ref, Health: seen.Health}
		case cluster.Absent:
			return apply.Object{Ref: ref, Health: notFound}
		case cluster.Unknown:
		}
	}
	obj := apply.Object{Ref: ref, Health: notFound}
	live, err := in.applier.Client.Get(ctx, ref)
	if err == nil {
		obj.Health, in.cache.owners[ref] = health.Of(live), cluster.OwnerOf(live)
	} else if !apierrors.IsNotFound(err) {
		return unreadable(ref, err)
	}
	in.cache.readable.Insert(ref)
	watches.Open(ctx, in.app.Key, sets.New(scope))
	// The object may have changed before the subscription began.
	seen, presence := watches.Lookup(scope, ref)
	obj.Unwatched = presence == cluster.Unknown || presence == cluster.Present && seen.Health != obj.Health
	return obj
}

// refine judges anew the objects that healthCheckExprs covers, unused volume claims and
// malformed images. An expression needs the whole object, so that is read whenever a watch sees
// another version.
func (in inspector) refine(ctx context.Context, inventory cluster.Inventory, objects []apply.Object) []apply.Object {
	objects = slices.Clone(objects)
	for i, obj := range objects {
		switch {
		case in.rules.Cover(obj.Ref.GVK.GroupKind()):
			ruled := in.byRule(ctx, obj.Ref, inventory.Has(obj.Ref))
			// A Job that its TTL has removed keeps its outcome.
			if expired := ruled.Health == notFound && obj.Ref.GVK.Kind == "Job"; !expired {
				objects[i].Health = ruled.Health
			}
			objects[i].Unwatched = obj.Unwatched || ruled.Unwatched
		case obj.Health.UnusedClaimClass != "":
			objects[i] = in.byStorageClass(ctx, obj)
		case obj.Health.HasMalformedImage:
			objects[i] = in.byPods(ctx, obj)
		}
	}
	return objects
}

func (in inspector) byRule(ctx context.Context, ref cluster.Ref, isApplied bool) apply.Object {
	scope := cluster.Scope{Ref: ref, EveryVersion: true}
	if isApplied {
		scope.Ref = cluster.Owned(ref.GVK).Ref
	}
	in.cache.ruleScopes.Insert(scope)
	in.applier.Watches.Open(ctx, in.app.Key, sets.New(scope))
	seen, presence := in.applier.Watches.Lookup(scope, ref)
	if last, known := in.cache.byRule[ref]; known && presence == cluster.Present && seen.Fingerprint == last.version {
		return apply.Object{Ref: ref, Health: last.Verdict}
	}

	live, err := in.applier.Client.Get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return apply.Object{Ref: ref, Health: notFound, Unwatched: presence == cluster.Unknown}
	} else if err != nil {
		return unreadable(ref, err)
	}
	in.cache.byRule[ref] = ruleVerdict{in.rules.Of(ctx, live), cluster.VersionOf(live)}
	return apply.Object{Ref: ref, Health: in.cache.byRule[ref].Verdict, Unwatched: presence == cluster.Unknown}
}

func unreadable(ref cluster.Ref, err error) apply.Object {
	return apply.Object{Ref: ref, Health: health.Verdict{State: health.Progressing, Message: err.Error()}, Unwatched: true}
}
