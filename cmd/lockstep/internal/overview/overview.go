// Package overview reads how a cluster stands, and how a commit is doing there.
package overview

import (
	"context"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// Listing is what one look at a cluster has found.
type Listing struct {
	Sources    sourcev1.GitRepositoryList
	OCISources sourcev1.OCIRepositoryList
	Apps       []inspect.AppState
	Reports    v1alpha1.ReportList
}

// List reads one namespace, or all. The apps come last, so that none is behind its source.
func List(ctx context.Context, c client.Reader, namespace string) (*Listing, error) {
	var l Listing
	for _, list := range []client.ObjectList{&l.Reports, &l.Sources} {
		// A cluster that only Flux has known lacks Reports.
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil && (list != &l.Reports || !apimeta.IsNoMatchError(err)) {
			return nil, err
		}
	}
	// A cluster need not serve these, and an account need not be let to read them.
	err := c.List(ctx, &l.OCISources, client.InNamespace(namespace))
	if err != nil && !apimeta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	l.Apps, err = inspect.Apps(ctx, c, namespace)
	return &l, err
}

// Widen adds the apps of the other namespaces, which may use a source of this one, if they may be read.
func (l *Listing) Widen(ctx context.Context, c client.Reader) error {
	all, err := inspect.Apps(ctx, c, "")
	if err == nil {
		l.Apps = all
	} else if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// Recall gives each Report back its verdict on a commit, if that has become too old for it.
func (l *Listing) Recall(ctx context.Context, c client.Reader, commit string) error {
	for i := range l.Reports.Items {
		status := &l.Reports.Items[i].Status
		verdict, err := inspect.VerdictOn(ctx, c, &l.Reports.Items[i], commit)
		if err != nil {
			return err
		}
		if verdict != nil && !slices.ContainsFunc(status.Commits, func(v v1alpha1.CommitVerdict) bool { return v.Commit == verdict.Commit }) {
			status.Commits = append(status.Commits, *verdict)
		}
	}
	return nil
}

// Overview is how everything stands.
type Overview struct {
	Sources  []Item `json:"sources"`
	Gates    []Item `json:"gates,omitempty"`
	Verdicts []Item `json:"verdicts"`
	// Apps are those that no other applies.
	Apps      []Item `json:"apps"`
	Resources []Item `json:"resources"`
}

// Read also covers those of some embedded kinds that the cluster serves, and lets be read.
func Read(ctx context.Context, c client.Reader, namespace string, embedded []schema.GroupVersionKind) (Overview, error) {
	o := Overview{Sources: []Item{}, Verdicts: []Item{}, Apps: []Item{}, Resources: []Item{}}
	l, err := List(ctx, c, namespace)
	if err != nil {
		return o, err
	}
	gates, err := listGates(ctx, c, namespace)
	if err != nil {
		return o, err
	}
	for i := range gates {
		o.Gates = append(o.Gates, gateItem(&gates[i]))
	}
	for i := range l.Sources.Items {
		o.Sources = append(o.Sources, sourceItem(&l.Sources.Items[i]))
	}
	for i := range l.Reports.Items {
		o.Verdicts = append(o.Verdicts, reportItem(&l.Reports.Items[i]))
	}
	o.Apps = append(o.Apps, tree(l.Apps, func(a inspect.AppState) Item { return explained(ctx, c, a) })...)
	for _, kind := range embedded {
		items, err := resources(ctx, c, namespace, kind)
		if err != nil && !apimeta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
			return o, err
		}
		o.Resources = append(o.Resources, items...)
	}
	return o, nil
}

// HasProgressingApps reports whether an app is on its way.
func (o Overview) HasProgressingApps() bool { return slices.ContainsFunc(o.Apps, isProgressing) }

func isProgressing(item Item) bool {
	return item.State == Progressing || slices.ContainsFunc(item.Children, isProgressing)
}

func explained(ctx context.Context, c client.Reader, a inspect.AppState) Item {
	item := appItem(a)
	if item.Revision = a.Running; item.State == Failed && a.Revision != a.Running {
		item.FailedRevision = a.Revision
	}
	if a.Held != a.Message {
		item.Held = a.Held
	}
	if item.State == Progressing || item.State == Failed {
		item.Pods = slices.DeleteFunc(a.PodReasons(ctx, c), func(reason string) bool { return strings.Contains(item.Message, reason) })
	}
	return item
}

// tree puts each app beneath the one that applies it.
func tree(apps []inspect.AppState, describe func(inspect.AppState) Item) (roots []Item) {
	children, unplaced := map[inspect.AppKey][]inspect.AppState{}, sets.New[inspect.AppKey]()
	for _, a := range apps {
		children[a.Parent] = append(children[a.Parent], a)
		unplaced.Insert(a.Key)
	}
	all := unplaced.Clone()
	var place func(inspect.AppState) []Item
	place = func(a inspect.AppState) []Item {
		if !unplaced.Has(a.Key) {
			return nil
		}
		unplaced.Delete(a.Key)
		item := describe(a)
		for _, child := range children[a.Key] {
			item.Children = append(item.Children, place(child)...)
		}
		return []Item{item}
	}
	// The second round is for apps that apply each other.
	for _, regardless := range []bool{false, true} {
		for _, a := range apps {
			if regardless || !all.Has(a.Parent) {
				roots = append(roots, place(a)...)
			}
		}
	}
	return roots
}

func resources(ctx context.Context, c client.Reader, namespace string, kind schema.GroupVersionKind) (items []Item, _ error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind)
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	for _, obj := range list.Items {
		var typed struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed); err != nil {
			return nil, err
		}
		if ready := apimeta.FindStatusCondition(typed.Status.Conditions, meta.ReadyCondition); ready != nil && ready.Status != metav1.ConditionTrue {
			ready.Message = inspect.Quoter{Reader: c}.Quote(ctx, kind, &obj, *ready)
		}
		items = append(items, itemOf(kind.Kind, &obj, typed.Status.Conditions, false))
	}
	return items, nil
}
