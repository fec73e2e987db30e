package app_test

import (
	"testing"

	"github.com/fluxcd/pkg/apis/acl"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func TestATenantsExpressionSeesNoSpecOrMessageOfAnotherNamespace(t *testing.T) {
	self, dependency := apptest.New("web"), apptest.New("db", func(a *app.App) { a.Namespace = "flux-system" })
	var object unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: v1, kind: App, metadata: {labels: {version: "1"}}, spec: {namePrefix: hunter2},
status: {conditions: [{type: Ready, status: "True", message: hunter2}]}}`), &object))
	dependency.Object = &object
	for account, seesAll := range map[string]bool{"": true, "default": false} {
		for expr, want := range map[string]bool{
			"has(dep.spec.namePrefix)": seesAll, "has(dep.status.conditions[0].message)": seesAll,
			"dep.metadata.labels.version == '1' && dep.status.conditions[0].status == 'True'": true,
		} {
			met, err := app.Tenancy{DefaultServiceAccount: account}.IsMet(t.Context(), self, "", app.Dependency{ReadyExpr: expr}, dependency)
			require.NoError(t, err)
			assert.Equal(t, want, met, "%s as %q", expr, account)
		}
	}
}

func TestValidate(t *testing.T) {
	for reason, spoil := range map[string]apptest.Option{
		meta.InvalidCELExpressionReason: func(a *app.App) { a.DependsOn = []app.Dependency{{ReadyExpr: "dep."}} },
		acl.AccessDeniedReason:          func(a *app.App) { a.Source.Namespace = "other" },
	} {
		_, invalid := app.Tenancy{NoCrossNamespaceRefs: true}.Validate(apptest.New("web", spoil))
		require.NotNil(t, invalid, reason)
		assert.Equal(t, reason, invalid.Reason)
	}
	_, invalid := app.Tenancy{NoCrossNamespaceRefs: true}.Validate(apptest.New("web"))
	assert.Nil(t, invalid)
}
