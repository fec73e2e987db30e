package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPlanShowsTheUninstallThatAChangeImplies(t *testing.T) {
	release := func(chart, spec string) repository {
		return repository{"root/release.yaml": fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: web},
  spec: {chart: {spec: {chart: %s, sourceRef: {kind: HelmRepository, name: charts}}}, %s}}`, chart, spec)}
	}
	for _, c := range []struct{ chart, spec, cause string }{
		{"web", "values: {a: b}", ""},
		{"web", "releaseName: web, targetNamespace: shop, storageNamespace: shop", ""},
		{"other", "upgrade: {chartNameChangeStrategy: InPlaceUpdate}", ""},
		{"other", "", "its chart's name"},
		{"web", "releaseName: other", "its name"},
		{"web", "targetNamespace: shop", "its name"},
		{"web", "releaseName: web, targetNamespace: other", "its target namespace"},
		{"web", "storageNamespace: other", "its storage namespace"},
	} {
		want := "change web (root)"
		if c.cause != "" {
			want += "; hold 1 of HelmRelease/shop/web: its release is uninstalled with all of its objects, as " + c.cause + " changes"
		}
		assert.Equal(t, want, words(compare(t, release("web", ""), release(c.chart, c.spec))), c)
	}
}
