package kustomize_test

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func sopsFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/sops/" + name)
	require.NoError(t, err)
	return string(content)
}

func withKeys(t *testing.T, names ...string) kustomize.Options {
	t.Helper()
	keys := map[string]string{"README": "Other entries are passed over."}
	for _, name := range names {
		keys[name] = sopsFile(t, "keys/"+name)
	}
	return kustomize.Options{Decryption: &kustomize.Decryption{Keys: keys}}
}

func field(t *testing.T, object kustomize.Object, path ...string) map[string]string {
	t.Helper()
	values, _, err := unstructured.NestedStringMap(object.Object, path...)
	require.NoError(t, err)
	return values
}

func TestGeneratorsGetWhatSOPSWouldPrint(t *testing.T) {
	generate := func(folder, more string, opts kustomize.Options) string {
		files := tree{"app/schema.json": `{"definitions": {}}`, "app/kustomization.yaml": more + `
secretGenerator:
  - {name: files, files: [values.yaml, values.json, renamed=values.env, blob.bin]}
  - {name: age, envs: [values.env]}
  - {name: pgp, envs: [values-pgp.env]}
`}
		for _, name := range []string{"values.yaml", "values.json", "values.env", "values-pgp.env", "blob.bin"} {
			files["app/"+name] = sopsFile(t, folder+name)
		}
		return stream(t, mustBuild(t, files.fs(), "app", opts))
	}
	want, keys := generate("decrypted/", "", kustomize.Options{}), withKeys(t, "test.agekey", "test.asc")

	assert.Equal(t, want, generate("encrypted/", "", keys))
	assert.Equal(t, want, generate("encrypted/", "openapi: {path: schema.json}", keys), "in a process of its own")
}

func TestAnEncryptedObjectIsOpenedAfterTheBuildAndBeforeSubstitution(t *testing.T) {
	for name, saved := range map[string]string{
		"age":  sopsFile(t, "encrypted/secret.yaml"),
		"pgp":  sopsFile(t, "encrypted/secret-pgp.yaml"),
		"crlf": "\ufeff" + strings.ReplaceAll(sopsFile(t, "encrypted/secret.yaml"), "\n", "\r\n"),
	} {
		opts := withKeys(t, "test.agekey", "test.asc")
		opts.NamePrefix, opts.Substitution = "x-", &kustomize.Substitution{Variables: map[string]string{"name": "you"}}

		result := mustBuild(t, tree{"app/secret.yaml": saved}.fs(), "app", opts)

		secret := result.Objects[0]
		assert.Equal(t, map[string]string{"password": "correct-horse", "greeting": "hello you"}, field(t, secret, "stringData"), name)
		assert.Equal(t, "x-database", secret.GetName())
		assert.NotContains(t, secret.Object, "sops")
		assert.Equal(t, kustomize.Fields{"data.user", "stringData.greeting", "stringData.password"}, secret.SecretFields, name)
	}
}

func TestAPartOfADecryptedValueIsNotQuotedAsAPlaceholder(t *testing.T) {
	opts := withKeys(t, "test.agekey")
	opts.Substitution = &kustomize.Substitution{Always: true}
	_, err := kustomize.Build(t.Context(), tree{"app/secret.yaml": sopsFile(t, "encrypted/secret.yaml")}.fs(), "app", opts)
	assert.ErrorContains(t, err, "app/secret.yaml: Secret/database: stringData.greeting has a placeholder whose variable is not set")
	assert.NotContains(t, err.Error(), `"name"`)
}

func TestPatchesAndTheValuesOfSecretsAreOpenedAndConfigMapsAreNot(t *testing.T) {
	held := base64.StdEncoding.EncodeToString([]byte(sopsFile(t, "encrypted/values.json")))
	files := tree{
		"app/kustomization.yaml": "{resources: [a.yaml], patches: [{path: patch.yaml}], configMapGenerator: [{name: sealed, files: [values.env]}]}",
		"app/a.yaml":             configMap("settings") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {values.json: " + held + "}}",
		"app/patch.yaml":         sopsFile(t, "encrypted/patch.yaml"), "app/values.env": sopsFile(t, "encrypted/values.env"),
	}

	built := stream(t, mustBuild(t, files.fs(), "app", withKeys(t, "test.agekey")))

	assert.Contains(t, built, "battery-staple")
	assert.Contains(t, built, base64.StdEncoding.EncodeToString([]byte(sopsFile(t, "decrypted/values.json"))))
	assert.NotContains(t, built, "hunter2")
}

func TestWhatCannotBeDecryptedIsNamed(t *testing.T) {
	secret := sopsFile(t, "encrypted/secret.yaml")
	assert.Contains(t, buildError(t, tree{"app/s.yaml": secret}, withKeys(t, "test.asc")), "app/s.yaml: Secret/database: decrypting: none of the keys opens it")
	assert.Contains(t, buildError(t, tree{"app/s.yaml": strings.Replace(secret, "password:", "moved:", 1)}, withKeys(t, "test.agekey")),
		"the value of stringData.moved cannot be decrypted")
	assert.Contains(t, buildError(t, tree{"app/kustomization.yaml": "secretGenerator: [{name: s, files: [a.ini]}]", "app/a.ini": sopsFile(t, "encrypted/values.ini")},
		withKeys(t, "test.agekey")), "app/a.ini: decrypting: encrypted INI files are not supported")

	for _, name := range []string{"bad.agekey", "bad.asc"} {
		message := buildError(t, tree{"app/s.yaml": secret}, kustomize.Options{Decryption: &kustomize.Decryption{Keys: map[string]string{name: "AGE-SECRET-KEY-oops"}}})
		assert.Contains(t, message, "decryption key "+name)
		assert.NotContains(t, message, "oops")
	}
}

func TestAnObjectStaysEncryptedIfItOptsOutOrTheKeysAreWithheld(t *testing.T) {
	secret := sopsFile(t, "encrypted/secret.yaml")
	optedOut := strings.Replace(secret, "metadata:\n", "metadata:\n    annotations: {kustomize.toolkit.fluxcd.io/decrypt: disabled}\n", 1)
	assert.Contains(t, mustBuild(t, tree{"app/s.yaml": optedOut}.fs(), "app", withKeys(t, "test.agekey")).Objects[0].Object, "sops")

	opts := withKeys(t, "test.agekey")
	opts.Decryption.Withhold = true
	withheld := mustBuild(t, tree{"app/s.yaml": secret}.fs(), "app", opts).Objects[0]
	assert.True(t, withheld.Incomplete)
	assert.Contains(t, field(t, withheld, "stringData")["password"], "ENC[")
}
