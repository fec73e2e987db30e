// Package link is what Reports and Previews share: the way from their spec to a
// source and a forge, and the posting of a verdict there.
package link

import (
	"context"
	"fmt"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// The reasons for trouble.
const (
	sourceReason   = "SourceUnavailable"
	providerReason = "ProviderUnavailable"
	ForgeReason    = "ForgeFailed"
)

const (
	firstRetry = 500 * time.Millisecond
	maxRetry   = 30 * time.Second
)

// Links resolves references.
type Links struct {
	app.Tenancy

	Cache       client.Reader
	Providers   *provider.Pool
	ClusterName func(context.Context) (string, error)
}

// Source returns the GitRepository of a spec in a namespace.
func (l Links) Source(ctx context.Context, namespace string, spec v1alpha1.Repository) (*sourcev1.GitRepository, *kube.Trouble) {
	var source sourcev1.GitRepository
	if err := l.Cache.Get(ctx, types.NamespacedName{Namespace: namespace, Name: spec.SourceRef.Name}, &source); err != nil {
		return nil, &kube.Trouble{Reason: sourceReason, Err: fmt.Errorf("spec.sourceRef: %w", err)}
	}
	return &source, nil
}

// Apps returns the cache's own copies of all Kustomizations, and those of them
// that use a source and may do so.
func (l Links) Apps(ctx context.Context, source types.NamespacedName) (all map[types.NamespacedName]*kustomizev1.Kustomization, own []*kustomizev1.Kustomization, err error) {
	var list kustomizev1.KustomizationList
	if err := l.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, err
	}
	all = make(map[types.NamespacedName]*kustomizev1.Kustomization, len(list.Items))
	for i := range list.Items {
		ks := &list.Items[i]
		all[client.ObjectKeyFromObject(ks)] = ks
		if app.Uses(ks, source) && l.CheckSource(ks) == nil && ks.DeletionTimestamp.IsZero() {
			own = append(own, ks)
		}
	}
	return all, own, nil
}

// Provider returns the Provider of a spec in a namespace, if it can be used.
func (l Links) Provider(ctx context.Context, namespace string, spec v1alpha1.Repository) (*notificationv1.Provider, *kube.Trouble) {
	var found notificationv1.Provider
	if err := l.Cache.Get(ctx, types.NamespacedName{Namespace: namespace, Name: spec.ProviderRef.Name}, &found); err != nil {
		return nil, &kube.Trouble{Reason: providerReason, Err: fmt.Errorf("spec.providerRef: %w", err)}
	}
	if field := provider.Unsupported(&found); field != "" {
		return nil, &kube.Trouble{Reason: kube.UnsupportedFieldReason, Stalled: true, Err: fmt.Errorf("spec.providerRef: %s is not supported", field)}
	}
	if !provider.IsForge(&found) {
		return nil, &kube.Trouble{Reason: providerReason, Stalled: true, Err: fmt.Errorf("spec.providerRef: %s is of type %s, which is no forge", found.Name, found.Spec.Type)}
	}
	if found.Spec.Suspend {
		return nil, &kube.Trouble{Reason: providerReason, Err: fmt.Errorf("spec.providerRef: %s is suspended", found.Name)}
	}
	return &found, nil
}

// Post makes a verdict stand on the forge, under the context and link of a status. If an
// earlier post may have landed unnoticed, look says to read first.
func Post(ctx context.Context, repository forge.Repository, status forge.Status, v *v1alpha1.Verdict, look bool) error {
	status.State, status.Description = forge.State(v.State), v.Description
	if look {
		standing, err := Standing(ctx, repository, status.Context, v.Commit)
		if err != nil {
			return err
		}
		if fit := repository.Fit(status); standing.State == fit.State && (v.State == v1alpha1.Pending || standing.Description == fit.Description) {
			v.Posted = v.State
			return nil
		}
	}
	if err := repository.Post(ctx, v.Commit, status); err != nil {
		return err
	}
	v.Posted = v.State
	return nil
}

// Standing returns the status of a context, which is zero if there is none.
func Standing(ctx context.Context, repository forge.Repository, name, commit string) (forge.Status, error) {
	statuses, err := repository.Statuses(ctx, commit)
	return statuses[repository.Fit(forge.Status{Context: name}).Context], err
}

// Short is a commit's name as people write it.
func Short(commit string) string { return fmt.Sprintf("%.7s", commit) }

// Backoff spaces out the attempts after a failure. The zero value is due.
type Backoff struct {
	// At is the time of the next attempt.
	At    time.Time
	pause time.Duration
}

// Due reports whether to try now.
func (b *Backoff) Due() bool { return !time.Now().Before(b.At) }

// Fail schedules the next attempt, no sooner than a rate limit ends.
func (b *Backoff) Fail(err error) {
	b.pause = max(firstRetry, min(2*b.pause, maxRetry))
	b.At = time.Now().Add(b.pause)
	if at, limited := forge.RetryAt(err); limited && at.After(time.Now()) {
		b.At = at
	}
}
