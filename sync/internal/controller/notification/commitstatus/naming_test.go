package commitstatus

import (
	"context"
	"strings"
	"testing"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

func named(ctx context.Context, provider notificationv1.ProviderSpec, alert notificationv1.AlertSpec) (forge.Status, error) {
	n, err := newNaming(&notificationv1.Provider{ObjectMeta: metav1.ObjectMeta{UID: "0c9c2e41-d2f9-4f9b-9c41-bebc1984d67a"}, Spec: provider})
	if err != nil {
		return forge.Status{}, err
	}
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "shop", Annotations: map[string]string{
		notify.AnnotationPrefix + "team": "sales", notify.AnnotationPrefix + "env": "annotated", "other": "x",
	}}}
	v := verdict{state: forge.Failure, reason: meta.BuildFailedReason, revision: "main@sha1:abc", controller: "kustomize-controller"}
	return n.status(ctx, v, &app.App{Key: app.Key{Kind: app.DefaultKind, Namespace: "apps", Name: "shop"}, Object: object}, &notificationv1.Alert{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: alert}, "")
}

func TestStatusesHaveFluxNames(t *testing.T) {
	const id, key = "kustomization/shop/0c9c2e41", "b3f4e3c4e2c2b9073d6bc1a9ca921f32dfdc3831"
	for _, c := range []struct{ forge, summary, context, name string }{
		{"github", "prod", id, ""},
		{"gitlab", "", id, ""},
		{"gitea", "", id, ""},
		{"bitbucket", "", key, "kustomization/shop"},
		{"bitbucketserver", "", key, "kustomization/shop [build failed]"},
		{"azuredevops", "", "fluxcd/" + id, id},
		{"azuredevops", "eu/prod", "fluxcd:eu/prod/" + id, id},
	} {
		status, err := named(t.Context(), notificationv1.ProviderSpec{Type: c.forge}, notificationv1.AlertSpec{EventMetadata: summary(c.summary)})
		require.NoError(t, err)
		assert.Equal(t, []string{c.context, c.name}, []string{status.Context, status.Name}, c.forge)
	}
}

func summary(text string) map[string]string {
	if text == "" {
		return nil
	}
	return map[string]string{"summary": text}
}

func TestExpressionSeesFluxVariables(t *testing.T) {
	alert := notificationv1.AlertSpec{EventMetadata: map[string]string{"env": "prod", "revision": "overruled"}}
	for expr, want := range map[string]string{
		`event.involvedObject.kind + '/' + event.involvedObject.namespace + '/' + event.involvedObject.name`: "Kustomization/apps/shop",
		`provider.metadata.uid.split('-').first().value() + '/' + alert.metadata.name`:                       "0c9c2e41/all",
		`[event.metadata.team, event.metadata.env, event.metadata.revision].join(' ')`:                       "sales prod main@sha1:abc",
		`(event.severity + '/' + event.reason).lowerAscii()`:                                                 "error/buildfailed",
	} {
		status, err := named(t.Context(), notificationv1.ProviderSpec{CommitStatusExpr: expr}, alert)
		require.NoError(t, err, expr)
		assert.Equal(t, want, status.Context)
	}
}

func TestBadExpressionIsAnError(t *testing.T) {
	for expr, want := range map[string]string{
		`event.`:               "failed to parse",
		`secret.data`:          "undeclared reference",
		`event.metadata.other`: "no such key",
		`1 + 1`:                "as string",
		`' '`:                  "empty",
	} {
		_, err := named(t.Context(), notificationv1.ProviderSpec{CommitStatusExpr: expr}, notificationv1.AlertSpec{})
		assert.ErrorContains(t, err, want, expr)
	}

	endless := "string(" + strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", 12) + "true" + strings.Repeat(")", 13)
	_, err := named(t.Context(), notificationv1.ProviderSpec{CommitStatusExpr: endless}, notificationv1.AlertSpec{})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}
