package engine

import (
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// An app that changes the credentials of a working source has that polled, and answers for the result. Otherwise
// the next commit to need the source would take the blame.

// anyCredentials is in a record that has some source under its credentialsID.
const anyCredentials = "credentials"

func credentialsID(user source.SecretUser) string { return anyCredentials + " of " + user.String() }

// withSecretUsers adds to a record the sources that use one of some objects, unless they fail for a cause of their own.
func (e *engine) withSecretUsers(ctx context.Context, j job, r result, record v1alpha1.Affected, changed []cluster.Ref) v1alpha1.Affected {
	secrets := map[string][]string{}
	for _, ref := range changed {
		if ref.GVK.Group == "" && ref.GVK.Kind == "Secret" {
			secrets[ref.Namespace] = append(secrets[ref.Namespace], ref.Name)
		}
	}
	for namespace, names := range secrets {
		for _, user := range e.Sources.SecretUsers(ctx, namespace) {
			usesOne := slices.ContainsFunc(user.Secrets, func(name string) bool { return slices.Contains(names, name) })
			isReady := kube.Current(user.Object, meta.ReadyCondition).Status == metav1.ConditionTrue
			if usesOne && (isReady || awaits(r.affectedEarlierSoFar(j).Before, credentialsID(user))) {
				record = r.awaiting(r.awaiting(record, anyCredentials, mustBeHealthy), credentialsID(user), mustBeHealthy)
				record.WrittenAt = time.Time{}
			}
		}
	}
	return record
}

// pollSecretUsers returns the sources of a record that have yet to work with its change, and the record
// without the others.
func (e *engine) pollSecretUsers(ctx context.Context, record v1alpha1.Affected) (open []apply.Object, _ v1alpha1.Affected) {
	if record.Before.Of(anyCredentials) == "" {
		return nil, record
	}
	for _, user := range e.Sources.SecretUsers(ctx, metav1.NamespaceAll) {
		if !awaits(record.Before, credentialsID(user)) {
			continue
		}
		verdict := health.Verdict{Message: "not yet polled with its new credentials"}
		isPolled := !record.WrittenAt.IsZero() && e.requestReconcile(ctx, user.Object, user.LastHandledReconcileAt, record.WrittenAt)
		if ready := kube.Current(user.Object, meta.ReadyCondition); isPolled && ready.Status == metav1.ConditionTrue {
			record.Before = record.Before.With(credentialsID(user), isThrough)
			continue
		} else if isPolled && ready.Status == metav1.ConditionFalse {
			verdict = health.Verdict{State: health.Failed, Message: ready.Message}
		}
		open = append(open, apply.Object{Ref: app.SourceRef(user.Source), Health: verdict, Unwatched: true})
	}
	slices.SortFunc(open, func(a, b apply.Object) int { return cluster.ApplyOrder(a.Ref, b.Ref) })
	return open, record
}
