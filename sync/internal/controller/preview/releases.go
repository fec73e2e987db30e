package preview

import (
	"context"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// turnPoll is for a release's turn at a commit, which may leave its status as it is.
const turnPoll = 500 * time.Millisecond

// charts returns where the charts of the Preview's environments may come from.
func (p *pass) charts(ctx context.Context) (environment.Charts, error) {
	if !p.ServesCharts {
		return environment.Charts{}, nil
	}
	if p.trustedCharts == nil {
		repositories, err := p.chartRepositories(ctx)
		if err != nil {
			return environment.Charts{}, fmt.Errorf("listing the sources of charts: %w", err)
		}
		p.trustedCharts = new(environment.TrustedCharts(p.preview.Spec.Environment.ChartRepositories, repositories))
	}
	return *p.trustedCharts, nil
}

// chartRepositories returns those beside the Preview, and those that its source's apps apply.
func (p *pass) chartRepositories(ctx context.Context) (found []environment.Repository, _ error) {
	var indexed sourcev1.HelmRepositoryList
	if err := p.Cache.List(ctx, &indexed, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var artifacts sourcev1.OCIRepositoryList
	if err := p.Cache.List(ctx, &artifacts, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	graph, branch := p.AllApps.Graph(ctx), snapshot.Git(types.NamespacedName{Namespace: p.preview.Namespace, Name: p.preview.Spec.SourceRef.Name})
	add := func(kind string, obj client.Object, url, provider string, hasSecret bool) {
		ref, owner := cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(kind), Namespace: obj.GetNamespace(), Name: obj.GetName()}, cluster.OwnerOf(obj)
		a := graph(owner)
		isOnBranch := a != nil && !a.Remote && p.Tenancy.Uses(a, branch) && a.Lists(ref)
		if isOnBranch || ref.Namespace == p.preview.Namespace {
			found = append(found, environment.Repository{
				Source: snapshot.Source{Kind: kind, NamespacedName: client.ObjectKeyFromObject(obj)}, URL: url, IsOnBranch: isOnBranch,
				HasCredential: hasSecret || identity.IsCloud(provider), HasCloudIdentity: identity.IsCloud(provider),
				IsSensitive: app.Tracer{Graph: graph}.IsSensitive(ref, owner),
			})
		}
	}
	for _, r := range indexed.Items {
		add(sourcev1.HelmRepositoryKind, &r, r.Spec.URL, r.Spec.Provider, r.Spec.SecretRef != nil || r.Spec.CertSecretRef != nil)
	}
	for _, r := range artifacts.Items {
		hasSecret := r.Spec.SecretRef != nil || r.Spec.CertSecretRef != nil || r.Spec.ProxySecretRef != nil || r.Spec.ServiceAccountName != ""
		add(sourcev1.OCIRepositoryKind, &r, r.Spec.URL, r.Spec.Provider, hasSecret)
	}
	return found, nil
}

// stateOfReleases completes the state of an environment whose Kustomization is healthy, which says
// nothing of its releases. It is that of one which has failed, or else of one which is under way.
func (p *pass) stateOfReleases(ctx context.Context, env *v1alpha1.Environment, a *app.App, own app.State) app.State {
	now, graph, gravest := time.Now(), p.AllApps.Graph(ctx), own
	timeout := p.preview.Spec.Environment.Timeout.Duration
	deadline := env.DeployedAt.Add(timeout)
	for key := range graph.Walk(a, app.Children) {
		state := p.stateOfRelease(graph(key), own.Revision, now)
		state.Revision, state.Message = own.Revision, key.Ref().String()+": "+state.Message
		switch {
		case state.Phase == app.Healthy:
		case state.IsFailure():
			return state
		case now.Before(deadline):
			state.ChangesAt = kube.Earliest(state.ChangesAt, gravest.ChangesAt, deadline)
			gravest = state
		case env.Phase == v1alpha1.Healthy:
			gravest = state // It has met its deadline, and is only being looked at again.
		default:
			state.Phase, state.Message = app.Failed, fmt.Sprintf("timeout after %s waiting for %s", timeout, state.Message)
			gravest = state
		}
	}
	return gravest
}

// stateOfRelease is Progressing until a release, which is nil if it is missing, has had its turn at a revision.
func (p *pass) stateOfRelease(release *app.App, revision string, now time.Time) app.State {
	switch {
	case release == nil:
		return app.State{Phase: app.Progressing, Message: "it does not exist"}
	case release.Suspended:
		return app.State{Phase: app.Failed, Message: "it is suspended"}
	case p.Shard.Has(release.Object):
		if turn, known := p.Board.Of(release); !known || turn.Revision != revision {
			return app.State{Phase: app.Progressing, Message: "it has yet to see the commit", ChangesAt: now.Add(turnPoll)}
		}
	}
	return app.StateOf(release, app.AsLockstep, now)
}

// previewOfRelease finds the Preview by the GitRepository that declares the release.
func (r *reconciler) previewOfRelease(ctx context.Context, obj client.Object) []reconcile.Request {
	release, err := r.AllApps.Get(ctx, app.Key{Kind: helmv2.HelmReleaseKind, Namespace: obj.GetNamespace(), Name: obj.GetName()})
	var source sourcev1.GitRepository
	if err != nil || !release.Policy.Unguarded || r.Cache.Get(ctx, release.Source.NamespacedName, &source) != nil {
		return nil
	}
	return previewOf(ctx, &source)
}
