// Package apptest makes apps for the tests of pure functions.
package apptest

import (
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Namespace has every app and source.
const Namespace = "ns"

// Key names a Kustomization.
func Key(name string) app.Key {
	return app.Key{Kind: app.DefaultKind, Namespace: Namespace, Name: name}
}

// Source names a GitRepository.
func Source(name string) snapshot.Source {
	return snapshot.Git(types.NamespacedName{Namespace: Namespace, Name: name})
}

// An Option adjusts a new app.
type Option func(*app.App)

// New returns an app of the source "repo" at generation 1, which prunes and has a minute's timeout.
func New(name string, options ...Option) *app.App {
	a := &app.App{
		Key: Key(name), Source: Source("repo"),
		Object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Namespace: Namespace, Name: name, UID: types.UID(name), Generation: 1, Finalizers: []string{kube.Finalizer},
		}},
		Policy: app.Policy{Prune: true, Deletion: app.Delete, Timeout: time.Minute},
	}
	for _, option := range options {
		option(a)
	}
	return a
}

// ChildOf gives it a parent.
func ChildOf(parent string) Option { return func(a *app.App) { a.Parent = Key(parent) } }

// DependingOn gives it dependencies.
func DependingOn(names ...string) Option {
	return func(a *app.App) {
		for _, name := range names {
			a.DependsOn = append(a.DependsOn, app.Dependency{Key: Key(name)})
		}
	}
}

// Of gives it another source.
func Of(source string) Option { return func(a *app.App) { a.Source = Source(source) } }

// Listing gives it an inventory.
func Listing(refs ...cluster.Ref) Option {
	return func(a *app.App) { a.Status.Inventory = cluster.Inventory{}.With(refs...).Entries() }
}

// Suspended suspends it.
func Suspended(a *app.App) { a.Suspended = true }

// Deleted makes it terminating.
func Deleted(a *app.App) { a.Object.SetDeletionTimestamp(&metav1.Time{}) }

// With sets a condition for its generation.
func With(conditionType string, status metav1.ConditionStatus, reason, message string) Option {
	return func(a *app.App) {
		apimeta.SetStatusCondition(&a.Status.Conditions, metav1.Condition{
			Type: conditionType, Status: status, Reason: reason, Message: message, ObservedGeneration: a.Generation(),
		})
	}
}

// ReadyAt makes it Ready and healthy at a revision, with a render that has a digest.
func ReadyAt(revision, digest string) Option {
	return func(a *app.App) {
		a.Status.ObservedGeneration, a.Status.LastAttemptedRevision, a.Status.LastAppliedRevision = a.Generation(), revision, revision
		a.Status.History = meta.History{{Digest: digest, LastReconciledStatus: meta.ReconciliationSucceededReason}}
		With(meta.ReadyCondition, metav1.ConditionTrue, meta.ReconciliationSucceededReason, "Applied revision: "+revision)(a)
		With(meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason, "Health check passed")(a)
	}
}

// FailedAt makes it not Ready at a revision, with a checkpoint for a render that has a digest.
func FailedAt(revision, digest, reason, message string) Option {
	return func(a *app.App) {
		a.Status.LastAttemptedRevision = revision
		With(meta.ReadyCondition, metav1.ConditionFalse, reason, message)(a)
		Checkpointed(v1alpha1.Checkpoint{Progress: v1alpha1.Progress{Fingerprint: a.Fingerprint(digest)}})(a)
	}
}

// Checkpointed stores a checkpoint for the revision that it last attempted.
func Checkpointed(c v1alpha1.Checkpoint) Option {
	return func(a *app.App) {
		c.Progress.Revision, c.Progress.Generation = a.Status.LastAttemptedRevision, a.Generation()
		With(v1alpha1.CheckpointCondition, metav1.ConditionTrue, "Stored", c.Encode())(a)
	}
}
