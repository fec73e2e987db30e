package compat_test

import (
	"fmt"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/compat"
)

func TestHelmAndOCIKeepAControllerOnlyForWhatLockstepLacks(t *testing.T) {
	const sources, releases = "source.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/"
	const source, helm = "source-controller", "helm-controller"
	for _, test := range []struct{ version, kind, spec, lack, controller string }{
		{sources + "v1", "OCIRepository", "provider: generic, verify: {provider: cosign, secretRef: {name: keys}}", "", ""},
		{sources + "v1", "OCIRepository", "provider: aws", "", ""},
		{sources + "v1", "OCIRepository", "verify: {provider: cosign}", "keyless", source},
		{sources + "v1", "OCIRepository", "verify: {provider: notation, secretRef: {name: keys}}", "notation", source},
		{sources + "v1beta2", "OCIRepository", "", "flux migrate", source},
		{sources + "v1", "HelmRepository", "url: 'https://charts.example.com'", "", ""},
		{sources + "v1", "HelmRepository", "type: oci, provider: gcp", "", ""},
		{sources + "v1", "HelmChart", "sourceRef: {kind: GitRepository}", "", ""},
		{sources + "v1", "HelmChart", "verify: {provider: cosign}", "keyless", source},
		{sources + "v1", "GitRepository", "provider: azure, serviceAccountName: git", "", ""},
		{"kustomize.toolkit.fluxcd.io/v1", "Kustomization", "decryption: {provider: sops}", "", ""},
		{sources + "v1", "Bucket", "", "Bucket", source},
		{releases + "v2", "HelmRelease", "chartRef: {kind: OCIRepository}, kubeConfig: {secretRef: {name: other}}", "", ""},
		{releases + "v2", "HelmRelease", "chart: {spec: {sourceRef: {kind: Bucket}}}", "Bucket", source},
		{releases + "v2", "HelmRelease", "chart: {spec: {verify: {provider: cosign}}}", "keyless", source},
		{releases + "v2", "HelmRelease", "chartRef: {kind: OCIRepository}, kubeConfig: {configMapRef: {name: eks}}", "", ""},
		{releases + "v2beta2", "HelmRelease", "", "flux migrate", helm},
	} {
		manifest := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: a}\nspec: {%s}", test.version, test.kind, test.spec)
		obj, err := ssautils.ReadObject(strings.NewReader(manifest))
		require.NoError(t, err)

		finding, err := compat.Check(obj)

		require.NoError(t, err)
		assert.Equal(t, test.controller, finding.Controller, manifest)
		assert.Equal(t, test.lack == "", finding.Lack == "", manifest)
		assert.Contains(t, finding.Lack, test.lack, manifest)
	}
}
