package kustomization_test

import (
	"encoding/base64"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func substituteVars(kind string) func(*spec) {
	return func(s *spec) {
		if s.PostBuild == nil {
			s.PostBuild = &kustomizev1.PostBuild{}
		}
		s.PostBuild.SubstituteFrom = append(s.PostBuild.SubstituteFrom, kustomizev1.SubstituteReference{Kind: kind, Name: "vars"})
	}
}

func TestSpecShapesTheRender(t *testing.T) {
	f := start(t, rig.Files{
		"base/kustomization.yaml":  "resources: [web.yaml]\n",
		"base/web.yaml":            sample.Deployment("web", "web:1"),
		"extra/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [extra.yaml]\n",
		"extra/extra.yaml":         sample.ConfigMap("extra", "${inline}-${value}-${unset:=default}"),
		"a/kustomization.yaml":     "resources: [../base]\n",
	})
	f.Apply(sample.ConfigMap("vars", "overridden") + sample.Secret("vars", "secret"))
	a := f.app("a", substituteVars("ConfigMap"), substituteVars("Secret"), func(s *spec) {
		s.NamePrefix, s.NameSuffix, s.Components = "x-", "-y", []string{"../extra"}
		s.Images = []kustomize.Image{{Name: "web", NewTag: "2"}}
		s.Patches = []kustomize.Patch{{Patch: `[{"op":"replace","path":"/spec/replicas","value":2}]`, Target: &kustomize.Selector{Kind: "Deployment"}}}
		s.CommonMetadata = &kustomizev1.CommonMetadata{Labels: map[string]string{"team": "shop"}}
		s.PostBuild.Substitute = map[string]string{"inline": "inline"}
		s.PostBuild.SubstituteFrom = append(s.PostBuild.SubstituteFrom, kustomizev1.SubstituteReference{Kind: "Secret", Name: "absent", Optional: true})
	})
	f.awaitApplied(a)

	f.awaitValue("x-extra-y", "inline-secret-default")
	web := &appsv1.Deployment{ObjectMeta: f.Meta("x-web-y")}
	f.Get(web)
	assert.Equal(t, "web:2", web.Spec.Template.Spec.Containers[0].Image)
	assert.EqualValues(t, 2, *web.Spec.Replicas)
	assert.Equal(t, "shop", web.Labels["team"])
	assert.NotContains(t, web.Spec.Template.Labels, "team")

	// Nothing declares that the app reads the base.
	f.push(rig.Files{"base/web.yaml": sample.Deployment("web", "other:1")})
	f.awaitApplied(a)
	f.Get(web)
	assert.Equal(t, "other:1", web.Spec.Template.Spec.Containers[0].Image)
}

func TestVariablesOfTheSameCommitAreUsed(t *testing.T) {
	f := start(t, rig.Files{"vars/vars.yaml": sample.ConfigMap("vars", "one"), "a/a.yaml": sample.ConfigMap("a", "${value}")})
	a := f.app("a", dependsOn("vars"), substituteVars("ConfigMap"))
	f.AwaitNotReady(a, meta.DependencyNotReadyReason)
	f.awaitApplied(f.app("vars"), a)

	f.push(rig.Files{"vars/vars.yaml": sample.ConfigMap("vars", "two")})
	f.awaitApplied(a)
	live := f.configMap("a")
	f.Get(live)
	assert.Equal(t, "two", live.Data["value"])
}

func TestSecretValuesStayOutOfMessages(t *testing.T) {
	const variable, number, text = "Sw0rd/Fish!", "73915820", "not base64 at all"
	f := start(t, rig.Files{
		"label/a.yaml":  "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    key: ${value}\n",
		"number/a.yaml": sample.Secret("number", number),
		"text/a.yaml":   "apiVersion: v1\nkind: Secret\nmetadata:\n  name: text\ndata:\n  value: " + text + "\n",
		"sops/a.yaml":   sample.Secret("sops", "ENC[AES256_GCM]") + "sops:\n  mac: x\n",
	})
	f.Apply(sample.Secret("vars", variable))
	label, wrongType, wrongEncoding := f.app("label", substituteVars("Secret")), f.app("number"), f.app("text")
	assert.Contains(t, f.awaitFailure(label, meta.ReconciliationFailedReason), "metadata.labels (FieldValueInvalid)")
	assert.Contains(t, f.awaitFailure(wrongType, meta.ReconciliationFailedReason), "number/a.yaml: Secret/"+f.Namespace+"/number: Refused, stringData.value (expected string)")
	assert.Contains(t, f.awaitFailure(wrongEncoding, meta.ReconciliationFailedReason), "base64")
	assert.Contains(t, f.awaitFailure(f.app("sops"), meta.BuildFailedReason), "sops/a.yaml: Secret/"+f.Namespace+"/sops: is encrypted with SOPS")
	for _, ks := range []*kustomization{label, wrongType, wrongEncoding} {
		f.awaitEvent(ks, meta.ReconciliationFailedReason, "")
	}

	visible := f.Kubectl("get", "kustomizations,events", "--output=json") + f.lockstep.Logs()
	for _, value := range []string{variable, number, text} {
		assert.NotContains(t, visible, value)
		assert.NotContains(t, visible, base64.StdEncoding.EncodeToString([]byte(value)))
	}
}
