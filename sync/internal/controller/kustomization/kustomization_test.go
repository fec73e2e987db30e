package kustomization

import (
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

func TestOnlyARealEnvironmentGoesWithoutAGuard(t *testing.T) {
	cases := map[string]struct {
		change    func(*kustomizev1.Kustomization)
		unguarded bool
	}{
		"a Preview made it":     {func(*kustomizev1.Kustomization) {}, true},
		"it has only the label": {func(ks *kustomizev1.Kustomization) { ks.OwnerReferences = nil }, false},
		"it is another's":       {func(ks *kustomizev1.Kustomization) { ks.OwnerReferences[0].Kind = "Report" }, false},
		"it is not confined":    {func(ks *kustomizev1.Kustomization) { ks.Spec.ServiceAccountName = "" }, false},
		"it applies elsewhere":  {func(ks *kustomizev1.Kustomization) { ks.Spec.TargetNamespace = "prod" }, false},
	}
	for name, c := range cases {
		ks := &kustomizev1.Kustomization{
			ObjectMeta: metav1.ObjectMeta{
				Name: "shop-pr-7", Labels: map[string]string{v1alpha1.PullRequestLabel: "7"},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Preview", Name: "shop"}},
			},
			Spec: kustomizev1.KustomizationSpec{ServiceAccountName: "shop-pr-7", TargetNamespace: "shop-pr-7"},
		}
		c.change(ks)
		assert.Equal(t, c.unguarded, Kind{}.Describe(ks).Policy.Unguarded, name)
	}
}
