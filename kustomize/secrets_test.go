package kustomize_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// secretFields has those of each object that has any, by its kind.
func secretFields(result *kustomize.Result) map[string]kustomize.Fields {
	found := map[string]kustomize.Fields{}
	for _, object := range result.Objects {
		if len(object.SecretFields) > 0 {
			found[object.GetKind()] = object.SecretFields
		}
	}
	return found
}

func TestTheFieldsThatASecretVariableGoesIntoAreNamed(t *testing.T) {
	for data, want := range map[string]kustomize.Fields{
		`{a: "${password}", b: "${open}"}`:        {"data.a"},
		`{a: "x-${password:0:2}-y"}`:              {"data.a"},
		`{a: "${password^^}", b: "${#password}"}`: {"data.a", "data.b"},
		`{a: "${unset:=${password}}"}`:            {"data.a"},
		`{a: "${open/o/${password}}"}`:            {"data.a"},
		`{a: [x, "${password}"]}`:                 {"data.a[1]"},
		`{"${password}": a}`:                      {"data"},
		`{"${open}": "${password}"}`:              {"data"},
		`{a: "$${password}", b: "${open}"}`:       nil,
		`{a: "${password_hint:=none}"}`:           nil,
	} {
		opts := withVariables(map[string]string{"password": "hunter2", "open": "door"})
		opts.Secrets.Variables = []string{"password"}
		files := tree{"app/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: " + data + "}"}
		assert.Equal(t, want, mustBuild(t, files.fs(), "app", opts).Objects[0].SecretFields, data)
	}
}

func TestTheFieldsThatASecretOptionGoesIntoAreNamed(t *testing.T) {
	type found = map[string]kustomize.Fields
	patches := []kustomize.Patch{{Patch: configMapWith("a", "hunter2")}, {Patch: deployment + "  replicas: 2\n"}}
	for name, c := range map[string]struct {
		opts kustomize.Options
		want found
	}{
		"none":    {kustomize.Options{Patches: patches}, found{}},
		"a patch": {kustomize.Options{Patches: patches, Secrets: kustomize.Secrets{Patches: []int{0}}}, found{"ConfigMap": {"data.key"}}},
		"a patch that another needs": {
			kustomize.Options{TargetNamespace: "open", Secrets: kustomize.Secrets{Patches: []int{0}}, Patches: []kustomize.Patch{
				{Patch: "- {op: add, path: /data/new, value: hunter2}", Target: &kustomize.Selector{Kind: "ConfigMap"}},
				{Patch: "- {op: move, from: /data/new, path: /metadata/name}", Target: &kustomize.Selector{Kind: "ConfigMap"}},
			}},
			found{"ConfigMap": {"data.key", "metadata.name"}, "Deployment": {
				"spec.selector.matchLabels.app", "spec.template.metadata.labels.app", "spec.template.spec.containers[0].image", "spec.template.spec.containers[0].name",
			}},
		},
		"an image": {
			kustomize.Options{Images: []kustomize.Image{{Name: "nginx", NewTag: "hunter2"}}, Secrets: kustomize.Secrets{Images: true}},
			found{"Deployment": {"spec.template.spec.containers[0].image"}},
		},
		"names": {
			kustomize.Options{NamePrefix: "hunter2", TargetNamespace: "open", Secrets: kustomize.Secrets{NamePrefix: true}},
			found{"ConfigMap": {"metadata.name"}, "Deployment": {"metadata.name"}},
		},
		"labels": {
			kustomize.Options{CommonLabels: map[string]string{"a": "hunter2"}, Secrets: kustomize.Secrets{CommonLabels: true}},
			found{"ConfigMap": {"metadata.labels"}, "Deployment": {"metadata.labels"}},
		},
	} {
		files := tree{"app/a.yaml": configMap("a"), "app/web.yaml": deployment}
		assert.Equal(t, c.want, secretFields(mustBuild(t, files.fs(), "app", c.opts)), name)
	}
}

func TestADecryptedValueIsFollowedThroughKustomize(t *testing.T) {
	const copyInto = ", targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.image]}]}]"
	type found = map[string]kustomize.Fields
	image := kustomize.Fields{"spec.template.spec.containers[0].image"}
	for kustomization, want := range map[string]found{
		"secretGenerator: [{name: s, files: [values.env]}]": {},
		"secretGenerator: [{name: s, files: [values.env]}]\nreplacements: [{source: {kind: Secret, fieldPath: 'data.[values.env]'}" + copyInto: {
			"Secret": {"data.values.env"}, "Deployment": image,
		},
		"patches: [{path: patch.yaml}]": {"ConfigMap": {"data.token"}},
		"patches: [{path: patch.yaml}]\nreplacements: [{source: {kind: ConfigMap, fieldPath: data.token, options: {delimiter: '-'}}" + copyInto: {
			"ConfigMap": {"data.token"}, "Deployment": image,
		},
	} {
		files := tree{
			"app/kustomization.yaml": "resources: [a.yaml, web.yaml]\n" + kustomization, "app/a.yaml": configMap("settings"), "app/web.yaml": deployment,
			"app/patch.yaml": sopsFile(t, "encrypted/patch.yaml"), "app/values.env": sopsFile(t, "encrypted/values.env"),
		}
		assert.Equal(t, want, secretFields(mustBuild(t, files.fs(), "app", withSampleKeys(t, "patch.yaml", "values.env"))), kustomization)
	}
}

func TestKustomizeIsQuotedOnlyIfItSaysTheSameWithoutTheSecrets(t *testing.T) {
	remove := func(path string) kustomize.Patch {
		return kustomize.Patch{Patch: "- {op: remove, path: " + path + "}", Target: &kustomize.Selector{Kind: "ConfigMap"}}
	}
	files, secrets := tree{"app/a.yaml": configMap("a"), "app/kustomization.yaml": "resources: [a.yaml]"}, kustomize.Secrets{Patches: []int{0}}

	message := buildError(t, files, kustomize.Options{Patches: []kustomize.Patch{remove("/hunter2")}, Secrets: secrets})
	assert.Regexp(t, "^app/kustomization.yaml: kustomize fails .* withheld$", message)
	assert.NotContains(t, message, "hunter2")

	assert.Contains(t, buildError(t, files, kustomize.Options{Patches: []kustomize.Patch{remove("/data"), remove("/typo")}, Secrets: secrets}), "typo")
}

func TestAWarningDoesNotQuoteASecretName(t *testing.T) {
	opts := withVariables(map[string]string{"name": "hunter2", "port": "80"})
	opts.Secrets.Variables = []string{"name"}
	warnings := mustBuild(t, tree{"app/a.yaml": configMapWith("${name}", `"${port}"`)}.fs(), "app", opts).Warnings
	assert.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "app/a.yaml: ConfigMap/***: ${port} is in quotes")
}

func TestAPartOfAPlainSecretIsNotQuotedAsAPlaceholder(t *testing.T) {
	const secret, withheld = "{apiVersion: v1, kind: Secret, ", " has a placeholder whose variable is not set; its name is withheld"
	opts := withVariables(map[string]string{"other": "1"})
	for manifest, want := range map[string]string{
		secret + `metadata: {name: s}, stringData: {password: "a${zqxj}b"}}`:                                                    "stringData.password" + withheld,
		secret + `metadata: {name: s}, stringdata: {password: "a${#zqxj}"}}`:                                                    "stringdata.password" + withheld,
		secret + `metadata: {name: s, annotations: {copy: "a${zqxj}b"}}}`:                                                       "metadata.annotations.copy" + withheld,
		secret + `metadata: {name: s, namespace: "${team}"}}`:                                                                   `"team"`,
		`{apiVersion: a/v1, kind: App, metadata: {name: s}, spec: {patch: "{op: add, path: /stringData/p, value: a${zqxj}b}"}}`: "spec.patch" + withheld,
		`{apiVersion: a/v1, kind: App, metadata: {name: s}, spec: {template: {stringData: {p: "a${zqxj}b"}}}}`:                  "spec.template.stringData.p" + withheld,
	} {
		message := buildError(t, tree{"app/a.yaml": manifest}, opts)
		assert.Contains(t, message, want)
		assert.NotContains(t, message, "zqxj")
	}

	warnings := mustBuild(t, tree{"app/a.yaml": secret + `metadata: {name: s}, stringData: {pin: "47${zqxj:=1}1"}}`}.fs(), "app", opts).Warnings
	if assert.Len(t, warnings, 1) {
		assert.Contains(t, warnings[0], "Secret/s: stringData.pin is in quotes")
	}
}
