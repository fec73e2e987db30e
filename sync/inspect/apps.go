package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/detail"
)

var (
	// kinds are the kinds of app, and planKinds those whose objects are in a source's files.
	kinds     = app.Kinds{kustomization.Kind{ServesReleases: true}, helmrelease.Kind{}}
	planKinds = kinds[:1]
	// kindsBesideHelm are those of a cluster whose HelmReleases are Flux's.
	kindsBesideHelm = app.Kinds{kustomization.Kind{}}
)

// Phase is how an app is, in a word: Healthy, Progressing, Failed, Held or Suspended.
type Phase = app.Phase

// The phases.
const (
	Healthy     = app.Healthy
	Progressing = app.Progressing
	Failed      = app.Failed
	Held        = app.Held
	Suspended   = app.Suspended
)

// An AppState is how one app is. It is the answer that a Report and the page give too.
type AppState struct {
	// Key is the app's, and Parent that of the app that applies it, or zero.
	Key, Parent AppKey
	// SourceKind and Source name the source whose commits it follows.
	SourceKind string
	Source     types.NamespacedName

	Phase Phase
	// Revision is the one that the phase speaks of, and Message explains any phase but Healthy.
	Revision, Message string
	// Fingerprint changes with what the app is asked to be.
	Fingerprint string
	// HeldSet names the objects whose deletion waits for an approval, if any.
	HeldSet string
	// Running is the revision whose objects are in the cluster. Held names those deletions.
	Running, Held string
	// ChangesAt, if set, is when the phase changes although the status does not.
	ChangesAt time.Time

	app *app.App
}

// LocalName is what a command takes for the app: web, or HelmRelease/web.
func (s AppState) LocalName() string { return app.LocalName(s.Key) }

// AppKey names an app.
type AppKey = app.Key

// AppName is what a Report in a namespace calls an app.
func AppName(key AppKey, namespace string) string { return app.Name(key, namespace) }

// Apps returns the apps of a namespace, or of all, in the order of their names.
func Apps(ctx context.Context, api client.Reader, namespace string) ([]AppState, error) {
	apps, err := app.Lister{Reader: api, Kinds: kinds, Following: app.FollowAsStored}.List(ctx, client.InNamespace(namespace))
	states, graph := make([]AppState, len(apps)), app.GraphOf(apps)
	for i, a := range apps {
		state := app.StateOf(a, app.AsLockstep, time.Now())
		if a.IsRelease() {
			state.Revision = graph.RevisionOf(a)
		}
		if a.IsRelease() && state.Fingerprint == "" && state.Phase == app.Healthy {
			state.Fingerprint = a.Fingerprint("") // Flux has written the status.
		}
		summary := detail.Summarize(a, graph, time.Now())
		states[i] = AppState{
			Running: summary.Running, Held: summary.Held, ChangesAt: state.ChangesAt,
			Key: a.Key, Parent: a.Parent, SourceKind: a.Source.Kind, Source: a.Source.NamespacedName,
			Phase: state.Phase, Revision: cmp.Or(state.Revision, a.Status.LastAppliedRevision), Message: summary.Message,
			Fingerprint: state.Fingerprint, HeldSet: v1alpha1.HeldSet(a.Status.Conditions), app: a,
		}
	}
	slices.SortFunc(states, func(a, b AppState) int { return a.Key.Compare(b.Key) })
	return states, err
}

// PodReasons gives the reasons of the pods behind the app's workloads that are not healthy,
// also before the app's timeout puts one in its status. What cannot be read is left out.
func (s AppState) PodReasons(ctx context.Context, api client.Reader) []string {
	if s.app == nil {
		return nil
	}
	return detailsOf(api).PodReasons(ctx, s.app)
}

// AppDetail is one app in full.
type AppDetail = detail.App

// Detail reads the objects and the events of an app that [Apps] has returned. What cannot be read is left out.
func (s AppState) Detail(ctx context.Context, api client.Reader) AppDetail {
	return detailsOf(api).Read(ctx, s.app, time.Now())
}

func detailsOf(api client.Reader) detail.Reader {
	return detail.Reader{Apps: app.Lister{Reader: api, Kinds: kinds, Following: app.FollowAsStored}, API: api, Gates: api}
}

// Object is that of an app that [Apps] has returned. Nobody may edit it.
func (s AppState) Object() client.Object { return s.app.Object }

// Condition returns one that speaks of the app's present spec, or else one with no status.
func (s AppState) Condition(conditionType string) metav1.Condition {
	return s.app.Condition(conditionType)
}

// IsSuspendedInGit is true if the app's parent has suspended it.
func (s AppState) IsSuspendedInGit() bool {
	return s.app.Suspended && app.SuspensionOf(s.app.Object).InGit
}

// GoesWhenResumed is true of a suspended app that has left Git, and that an app above it waits to delete.
func (s AppState) GoesWhenResumed(ctx context.Context, api client.Reader) bool {
	return detailsOf(api).Apps.Graph(ctx).GoesWhenResumed(s.app)
}

// HasHandled reports whether the app has acted on a value of the annotation reconcile.fluxcd.io/requestedAt.
func (s AppState) HasHandled(request string) bool {
	return s.app.Status.LastHandledReconcileAt == request
}
