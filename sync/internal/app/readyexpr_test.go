package app_test

import (
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

func TestATenantsExpressionSeesNoSpecOfAnotherNamespace(t *testing.T) {
	self := &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant"}}
	dependency := &kustomizev1.Kustomization{
		ObjectMeta: metav1.ObjectMeta{Namespace: "flux-system", Labels: map[string]string{"version": "1"}},
		Spec:       kustomizev1.KustomizationSpec{NamePrefix: "hunter2"},
	}
	for account, seesSpec := range map[string]bool{"": true, "default": false} {
		for expr, want := range map[string]bool{"has(dep.spec.namePrefix)": seesSpec, "dep.metadata.labels.version == '1'": true} {
			met, err := app.Tenancy{DefaultServiceAccount: account}.MeetsReadyExpr(t.Context(), expr, self, dependency)
			require.NoError(t, err)
			assert.Equal(t, want, met, "%s as %q", expr, account)
		}
	}
}
