package cloud_test

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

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
  - {name: files, files: [values.yaml, values.json, renamed=values.env, blob.bin, values.ini]}
  - {name: age, envs: [values.env]}
  - {name: pgp, envs: [values-pgp.env]}
`}
		for _, name := range []string{"values.yaml", "values.json", "values.env", "values-pgp.env", "blob.bin", "values.ini"} {
			files["app/"+name] = sopsFile(t, folder+name)
		}
		return stream(t, mustBuild(t, files, opts))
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

		result := mustBuild(t, tree{"app/secret.yaml": saved}, opts)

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
		"app/a.yaml":             "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {key: value}}\n" + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {values.json: " + held + "}}",
		"app/patch.yaml":         sopsFile(t, "encrypted/patch.yaml"), "app/values.env": sopsFile(t, "encrypted/values.env"),
	}

	built := stream(t, mustBuild(t, files, withKeys(t, "test.agekey")))

	assert.Contains(t, built, "battery-staple")
	assert.Contains(t, built, base64.StdEncoding.EncodeToString([]byte(sopsFile(t, "decrypted/values.json"))))
	assert.NotContains(t, built, "hunter2")
}

func TestWhatCannotBeDecryptedIsNamed(t *testing.T) {
	secret := sopsFile(t, "encrypted/secret.yaml")
	assert.Contains(t, buildError(t, tree{"app/s.yaml": secret}, withKeys(t, "test.asc")), "app/s.yaml: Secret/database: decrypting: none of the keys opens it")
	assert.Contains(t, buildError(t, tree{"app/s.yaml": strings.Replace(secret, "password:", "moved:", 1)}, withKeys(t, "test.agekey")),
		"the value of stringData.moved cannot be decrypted")

	for _, name := range []string{"bad.agekey", "bad.asc"} {
		message := buildError(t, tree{"app/s.yaml": secret}, withEntries(t, map[string]string{name: "AGE-SECRET-KEY-oops"}))
		assert.Contains(t, message, "decryption key "+name)
		assert.NotContains(t, message, "oops")
	}
}

func TestAnObjectStaysEncryptedIfItOptsOutOrTheKeysAreWithheld(t *testing.T) {
	secret := sopsFile(t, "encrypted/secret.yaml")
	optedOut := strings.Replace(secret, "metadata:\n", "metadata:\n    annotations: {kustomize.toolkit.fluxcd.io/decrypt: disabled}\n", 1)
	assert.Contains(t, mustBuild(t, tree{"app/s.yaml": optedOut}, withKeys(t, "test.agekey")).Objects[0].Object, "sops")

	opts := withKeys(t, "test.agekey")
	opts.Decryption.Withhold = true
	withheld := mustBuild(t, tree{"app/s.yaml": secret}, opts).Objects[0]
	assert.True(t, withheld.Incomplete)
	assert.Contains(t, field(t, withheld, "stringData")["password"], "ENC[")
}

func TestKeyGroupsOpenAFileOnlyIfEnoughOfThemDo(t *testing.T) {
	files := tree{"app/s.yaml": sopsFile(t, "encrypted/secret-groups.yaml")}

	secret := mustBuild(t, files, withKeys(t, "test.agekey", "second.agekey")).Objects[0]

	assert.Equal(t, "correct-horse", field(t, secret, "stringData")["password"])
	assert.Contains(t, buildError(t, files, withKeys(t, "second.agekey")), "app/s.yaml: Secret/database: decrypting: the keys open 1 of its key groups, and it needs 2")
}

func TestAValueThatKustomizeAddsStaysBesideTheDecryptedOnes(t *testing.T) {
	opts := withKeys(t, "test.agekey")
	opts.Patches = []kustomize.Patch{{Patch: "{apiVersion: v1, kind: Secret, metadata: {name: database}, stringData: {host: db}}"}}

	secret := mustBuild(t, tree{"app/s.yaml": sopsFile(t, "encrypted/secret.yaml")}, opts).Objects[0]

	assert.Subset(t, field(t, secret, "stringData"), map[string]string{"host": "db", "password": "correct-horse"})
}

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	keys := load(t, tenant, map[string]string{"a.agekey": "\ufeff" + strings.ReplaceAll(sopsFile(t, "keys/test.agekey"), "\n", "\r\n")})
	for _, name := range []string{"values.yaml", "values.json", "values.env", "values.ini", "blob.bin"} {
		plain, err := keys.Decrypt(t.Context(), name, []byte("\ufeff"+strings.ReplaceAll(sopsFile(t, "encrypted/"+name), "\n", "\r\n")))
		require.NoError(t, err, name)
		assert.Equal(t, sopsFile(t, "decrypted/"+name), string(plain), name)
	}
	const prose = "A value looks like ENC[AES256_GCM,data:...].\r\n[sops]\r\n"
	plain, err := keys.Decrypt(t.Context(), "README", []byte(prose))
	require.NoError(t, err)
	assert.Equal(t, prose, string(plain))
}

func TestAFileThatCouldExhaustTheParserIsRefused(t *testing.T) {
	keys, file := load(t, tenant, nil), sopsFile(t, "encrypted/values.yaml")
	for _, c := range []struct{ content, want string }{
		{file + "---\na: &a [*a]\n", "has a YAML alias"},
		{file + "deep: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "more than 100 deep"},
		{`{"sops": {"mac": "ENC[AES256_GCM,"}, "a": [` + strings.Repeat("1,", 50_000) + "1]}", "more than 50000 keys and values"},
		{file + strings.Repeat("#", 3<<20), "more than 3Mi"},
		{strings.Replace(file, "lastmodified:", "lastmodified: hunter2 #", 1), "it is not as sops has written it"},
	} {
		_, err := keys.Decrypt(t.Context(), "a.yaml", []byte(c.content))
		assert.ErrorContains(t, err, c.want)
	}
}

// FuzzDecrypt checks that no edit of an encrypted file makes an error quote one of its
// values, and that a plain file stays as it is.
func FuzzDecrypt(f *testing.F) {
	keys := load(f, tenant, map[string]string{"test.agekey": sopsFile(f, "keys/test.agekey")})
	var values [][]byte
	for _, name := range []string{"values.yaml", "values.json", "values.env", "values.ini", "blob.bin", "secret.yaml"} {
		content := []byte(sopsFile(f, "encrypted/"+name))
		plain, err := keys.Decrypt(f.Context(), name, content)
		require.NoError(f, err)
		values = append(values, regexp.MustCompile(`[\w-]{9,}`).FindAll(plain, -1)...)
		f.Add(name, content)
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		plain, err := keys.Decrypt(t.Context(), name, content)
		if !bytes.Contains(content, []byte("ENC[")) {
			require.Equal(t, content, plain)
		}
		for _, value := range values {
			if err != nil && !bytes.Contains(content, value) {
				require.NotContains(t, err.Error(), string(value))
			}
		}
	})
}
