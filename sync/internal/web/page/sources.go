package page

import (
	"cmp"
	"context"
	"slices"
	"strings"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/detail"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

type sourceRow struct {
	detail.Source
	// Name is Kind/namespace/name.
	Name  string
	Badge badge
}

// sourceRows puts trouble first.
func (p *Page) sourceRows(ctx context.Context) (rows []sourceRow, _ error) {
	for _, list := range p.NewSourceLists() {
		if err := p.Cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		err := apimeta.EachListItem(list, func(obj runtime.Object) error {
			rows = append(rows, sourceRowOf(detail.SourceOf(obj)))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	order := []badge{failed, pending, resting, healthy}
	slices.SortFunc(rows, func(a, b sourceRow) int {
		return cmp.Or(slices.Index(order, a.Badge)-slices.Index(order, b.Badge), cmp.Compare(a.Name, b.Name))
	})
	return rows, nil
}

func sourceRowOf(s detail.Source) sourceRow {
	s.Message = kube.Shorten(s.Message, maxCause)
	return sourceRow{s, s.Key.String(), phaseBadges[s.Phase]}
}

// commitIn shortens a revision to its commit or its digest.
func commitIn(revision string) string { return revision[strings.LastIndex(revision, ":")+1:] }

// failureOf is the message of an object that is not ready, or "".
func failureOf(obj kube.Object) string {
	if ready := kube.Current(obj, meta.ReadyCondition); ready.Status == metav1.ConditionFalse {
		return kube.Shorten(ready.Message, maxCause)
	}
	return ""
}

// linksOf returns those of a Provider. It has none if its address may have a secret value.
func (p *Page) linksOf(ctx context.Context, namespace string, ref v1alpha1.ProviderRef) forge.Links {
	var provider notificationv1.Provider
	if p.Cache.Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, &provider, client.UnsafeDisableDeepCopy) != nil {
		return forge.Links{}
	}
	named := cluster.Ref{GVK: notificationv1.GroupVersion.WithKind(notificationv1.ProviderKind), Namespace: namespace, Name: ref.Name}
	if (app.Tracer{Graph: p.Apps.Graph(ctx)}).IsSensitive(named, cluster.OwnerOf(&provider)) {
		return forge.Links{}
	}
	return forge.LinksOf(provider.Spec.Type, provider.Spec.Address)
}

// reportOf returns the Report of an app's GitRepository, or nil.
func (p *Page) reportOf(ctx context.Context, a *app.App) *v1alpha1.Report {
	var reports v1alpha1.ReportList
	if a.Source.Kind != sourcev1.GitRepositoryKind || p.Cache.List(ctx, &reports, client.InNamespace(a.Source.Namespace), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return reports.OfGitRepository(a.Source.NamespacedName)
}
