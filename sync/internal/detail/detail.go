package detail

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
)

const maxRepairs = 10

// An App is one app in full.
type App struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Summary

	// Source is the one whose commits it follows, as Kind/namespace/name. Path is its folder there.
	Source string `json:"source,omitempty"`
	Path   string `json:"path,omitempty"`
	// WaitsFor has a line for each dependency, deletion, source or commit that it waits for.
	WaitsFor []string `json:"waitsFor,omitempty"`
	// Objects begin with those that are not healthy.
	Objects []Object `json:"objects"`
	// Repairs and Revisions are newest first. Only a release has revisions.
	Repairs   []Repair       `json:"repairs,omitempty"`
	Revisions []app.Revision `json:"revisions,omitempty"`
}

// A Repair undid drift, once or more.
type Repair struct {
	At    time.Time `json:"at"`
	Times int32     `json:"times"`
	// Message names the objects, and who had changed them.
	Message string `json:"message"`
}

// A Reader reads what an app's status lacks. What it may not read is left out.
type Reader struct {
	Apps app.Lister
	// API has no cache. Gates may be nil.
	API, Gates client.Reader
}

// Read asks for the app's objects and its events.
func (r Reader) Read(ctx context.Context, a *app.App, now time.Time) App {
	graph := r.Apps.Graph(ctx)
	d := App{
		Kind: a.Kind, Namespace: a.Namespace, Name: a.Name, Summary: Summarize(a, graph, now),
		WaitsFor: r.waitsOf(ctx, a, graph, now), Objects: r.objectsOf(ctx, a), Repairs: r.repairsOf(ctx, a),
	}
	if a.Source.Name != "" {
		d.Source = a.Source.String()
	}
	// A path may come from a parent's Secret.
	if secret := (app.Tracer{Graph: graph}).Spec(a); !a.IsRelease() && !secret.Fields.Overlap("spec.path") {
		d.Path = a.Folder()
	}
	if kind, hasRevisions := r.Apps.Kinds.Of(a.Key).(app.RevisionLister); hasRevisions {
		d.Revisions = kind.Revisions(ctx, r.API, a)
	}
	return d
}

func (r Reader) waitsOf(ctx context.Context, a *app.App, graph app.Graph, now time.Time) (waits []string) {
	for _, dependency := range a.DependsOn {
		switch found := graph(dependency.Key); {
		case app.StateOf(a, app.AsLockstep, now).Wait != app.ForDependencies:
		case found == nil:
			waits = append(waits, dependency.Key.Ref().String()+", which does not exist")
		case !found.IsReadyFor(a.Source, a.Status.LastAttemptedRevision):
			waits = append(waits, dependency.Key.Ref().String()+": "+string(app.StateOf(found, app.AsLockstep, now).Phase))
		}
	}
	if a.Has(v1alpha1.PrunePendingCondition) {
		waits = append(waits, apimeta.FindStatusCondition(a.Status.Conditions, v1alpha1.PrunePendingCondition).Message)
	}
	var repository sourcev1.GitRepository
	if a.Source.IsGit() && r.API.Get(ctx, a.Source.NamespacedName, &repository) == nil && apimeta.IsStatusConditionFalse(repository.Status.Conditions, meta.ReadyCondition) {
		waits = append(waits, "its source, which fails: "+apimeta.FindStatusCondition(repository.Status.Conditions, meta.ReadyCondition).Message)
	}
	if g, _ := gate.Of(ctx, r.Gates, a.Source.NamespacedName); a.Source.IsGit() && g != nil && len(g.Status.Waiting) > 0 {
		newest := g.Status.Waiting[0]
		waits = append(waits, "commit "+forge.ShortCommit(newest.Commit)+", at the Gate "+g.Name+": "+gate.DescribeWait(newest))
	}
	return waits
}

func (r Reader) repairsOf(ctx context.Context, a *app.App) (repairs []Repair) {
	var events corev1.EventList
	_ = r.API.List(ctx, &events, client.InNamespace(a.Namespace), // Without the right, there are none to show.
		client.MatchingFields{"involvedObject.uid": string(a.Object.GetUID()), "reason": v1alpha1.DriftRepairedReason})
	for _, event := range events.Items {
		repairs = append(repairs, Repair{event.LastTimestamp.Time, event.Count, event.Message})
	}
	slices.SortFunc(repairs, func(a, b Repair) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Message, b.Message)) })
	return repairs[:min(len(repairs), maxRepairs)]
}
