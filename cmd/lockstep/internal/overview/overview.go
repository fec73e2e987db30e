// Package overview reads how a cluster stands, and how a commit is doing there.
package overview

import (
	"context"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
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
	Sources sourcev1.GitRepositoryList
	Apps    kustomizev1.KustomizationList
	Reports v1alpha1.ReportList
}

// List reads one namespace, or all. The apps come last, so that none is behind its source.
func List(ctx context.Context, c client.Reader, namespace string) (*Listing, error) {
	var l Listing
	for _, list := range []client.ObjectList{&l.Reports, &l.Sources, &l.Apps} {
		// A cluster that only Flux has known lacks Reports.
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil && (list != &l.Reports || !apimeta.IsNoMatchError(err)) {
			return nil, err
		}
	}
	return &l, nil
}

// Widen adds the apps of the other namespaces, which may use a source of this one, if they may be read.
func (l *Listing) Widen(ctx context.Context, c client.Reader) error {
	var all kustomizev1.KustomizationList
	err := c.List(ctx, &all)
	if err == nil {
		l.Apps = all
	} else if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// Overview is how everything stands.
type Overview struct {
	Sources  []Item `json:"sources"`
	Verdicts []Item `json:"verdicts"`
	// Apps are those that no other applies.
	Apps      []Item `json:"apps"`
	Resources []Item `json:"resources"`
}

// Read also covers those of some embedded kinds that the cluster serves, and lets be read.
func Read(ctx context.Context, c client.Reader, namespace string, embedded []schema.GroupVersionKind) (Overview, error) {
	o := Overview{[]Item{}, []Item{}, []Item{}, []Item{}}
	l, err := List(ctx, c, namespace)
	if err != nil {
		return o, err
	}
	for i := range l.Sources.Items {
		o.Sources = append(o.Sources, sourceItem(&l.Sources.Items[i]))
	}
	for i := range l.Reports.Items {
		o.Verdicts = append(o.Verdicts, reportItem(&l.Reports.Items[i]))
	}
	o.Apps = append(o.Apps, tree(l.Apps.Items, func(ks *kustomizev1.Kustomization) Item { return explained(ctx, c, ks) })...)
	for _, kind := range embedded {
		items, err := resources(ctx, c, namespace, kind)
		if err != nil && !apimeta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
			return o, err
		}
		o.Resources = append(o.Resources, items...)
	}
	return o, nil
}

func explained(ctx context.Context, c client.Reader, ks *kustomizev1.Kustomization) Item {
	item := appItem(ks)
	if item.State == Progressing || item.State == Failed {
		item.Pods = slices.DeleteFunc(inspect.PodTroubles(ctx, c, ks), func(trouble string) bool { return strings.Contains(item.Message, trouble) })
	}
	return item
}

// tree puts each app beneath the one that applies it.
func tree(apps []kustomizev1.Kustomization, describe func(*kustomizev1.Kustomization) Item) (roots []Item) {
	children, unplaced := map[client.ObjectKey][]*kustomizev1.Kustomization{}, sets.New[client.ObjectKey]()
	parentOf := func(ks *kustomizev1.Kustomization) client.ObjectKey {
		prefix := kustomizev1.GroupVersion.Group
		return client.ObjectKey{Namespace: ks.Labels[prefix+"/namespace"], Name: ks.Labels[prefix+"/name"]}
	}
	for i := range apps {
		children[parentOf(&apps[i])] = append(children[parentOf(&apps[i])], &apps[i])
		unplaced.Insert(client.ObjectKeyFromObject(&apps[i]))
	}
	all := unplaced.Clone()
	var place func(*kustomizev1.Kustomization) []Item
	place = func(ks *kustomizev1.Kustomization) []Item {
		key := client.ObjectKeyFromObject(ks)
		if !unplaced.Has(key) {
			return nil
		}
		unplaced.Delete(key)
		item := describe(ks)
		for _, child := range children[key] {
			item.Children = append(item.Children, place(child)...)
		}
		return []Item{item}
	}
	// The second round is for apps that apply each other.
	for _, regardless := range []bool{false, true} {
		for i := range apps {
			if parent := parentOf(&apps[i]); regardless || !all.Has(parent) || parent == client.ObjectKeyFromObject(&apps[i]) {
				roots = append(roots, place(&apps[i])...)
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
		items = append(items, itemOf(kind.Kind, &obj, typed.Status.Conditions, false))
	}
	return items, nil
}
