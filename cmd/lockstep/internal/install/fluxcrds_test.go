package install

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestACRDOfFluxsIsNotReplacedToItsHarm(t *testing.T) {
	const required, optional = "gitrepositories.source.toolkit.fluxcd.io", "ocirepositories.source.toolkit.fluxcd.io"
	crd := func(name, manager string, versions ...string) *unstructured.Unstructured {
		var list []any
		for _, version := range versions {
			list = append(list, map[string]any{"name": version})
		}
		obj := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"versions": list}}}
		obj.SetName(name)
		obj.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager}})
		if name == optional && manager == fieldManager {
			obj.SetLabels(Labels)
		}
		return obj
	}
	type stays struct{ plain, forced, forcedBesideFlux bool }
	for name, test := range map[string]struct {
		live *unstructured.Unstructured
		want stays
	}{
		"the first release's":        {crd(required, fieldManager, "v1"), stays{}},
		"Lockstep's":                 {crd(optional, fieldManager, "v1"), stays{}},
		"Flux's":                     {crd(required, "flux", "v1"), stays{plain: true}},
		"Flux's, and optional":       {crd(optional, "helm", "v1"), stays{plain: true, forcedBesideFlux: true}},
		"with an older version":      {crd(required, "flux", "v1", "v1beta2"), stays{true, true, true}},
		"too old, and optional":      {crd(optional, "flux", "v1beta2"), stays{true, true, true}},
		"too old to run Lockstep on": {crd(required, "flux", "v1beta2"), stays{}},
	} {
		ours := crd(test.live.GetName(), fieldManager, "v1")
		got := stays{staysFluxs(test.live, ours, false, true), staysFluxs(test.live, ours, true, false), staysFluxs(test.live, ours, true, true)}
		assert.Equal(t, test.want, got, name)
	}
}
