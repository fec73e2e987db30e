package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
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

	app *app.App
}

// LocalName is what a command takes for the app: web, or HelmRelease/web.
func (s AppState) LocalName() string { return app.LocalName(s.Key) }

// AppKey names an app.
type AppKey = app.Key

// Apps returns the apps of a namespace, or of all, in the order of their names.
func Apps(ctx context.Context, api client.Reader, namespace string) ([]AppState, error) {
	apps, err := app.Lister{Reader: api, Kinds: kinds, Following: app.FollowAsStored}.List(ctx, client.InNamespace(namespace))
	states, graph := make([]AppState, len(apps)), app.GraphOf(apps)
	for i, a := range apps {
		state := app.StateOf(a, app.AsLockstep, time.Now())
		if state.Phase == app.Healthy {
			state.Message = ""
		}
		if a.IsRelease() {
			state.Revision = graph.RevisionOf(a)
		}
		if a.IsRelease() && state.Fingerprint == "" && state.Phase == app.Healthy {
			state.Fingerprint = a.Fingerprint("") // Flux has written the status.
		}
		states[i] = AppState{
			Key: a.Key, Parent: a.Parent, SourceKind: a.Source.Kind, Source: a.Source.NamespacedName,
			Phase: state.Phase, Revision: cmp.Or(state.Revision, a.Status.LastAppliedRevision), Message: state.Message,
			Fingerprint: state.Fingerprint, HeldSet: v1alpha1.HeldSet(a.Status.Conditions), app: a,
		}
	}
	slices.SortFunc(states, func(a, b AppState) int { return a.Key.Compare(b.Key) })
	return states, err
}

var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"}

// PodReasons gives the reasons of the pods behind the app's workloads that are not healthy,
// also before the app's timeout puts one in its status. What cannot be read is left out.
func (s AppState) PodReasons(ctx context.Context, api client.Reader) (reasons []string) {
	if s.app == nil || s.app.Remote {
		return nil
	}
	tracer := tracerOf(ctx, api)
	for _, ref := range s.app.Objects() {
		var live unstructured.Unstructured
		live.SetGroupVersionKind(ref.GVK)
		if !slices.Contains(workloadKinds, ref.GVK.Kind) || api.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &live) != nil {
			continue
		}
		selection, hasPods := health.PodsOf(&live)
		var pods corev1.PodList
		if !hasPods || health.Of(&live).State == health.Healthy || api.List(ctx, &pods, &client.ListOptions{Namespace: ref.Namespace, Raw: &selection}) != nil {
			continue
		}
		if reason := health.PodReason(pods.Items, tracer.IsSensitive(ref, s.Key) || tracer.IsSensitive(ref, cluster.OwnerOf(&live))); reason != "" {
			reasons = append(reasons, redact.Names(s.app.SecretNames()).Hide(ref.String()+": "+reason))
		}
	}
	return reasons
}
