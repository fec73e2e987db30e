package apply

import (
	"crypto/sha256"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checked(t *testing.T, tolerance Tolerance, manifests ...string) FieldCheck {
	t.Helper()
	for i := range manifests {
		manifests[i] = "---\n" + manifests[i]
	}
	set, err := setOf(t, manifests...)
	require.NoError(t, err)
	return Applier{}.CheckFields(t.Context(), set, tolerance)
}

func TestWhichUnknownFieldsAreRefused(t *testing.T) {
	const (
		configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a"
		widget    = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a"
		ignore    = ", annotations: {lockstep.gitops/unknown-fields: ignore}"
		sops      = `sops: {mac: "ENC[AES256_GCM,data:a]"}`
		crd       = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
group: example.com, names: {kind: Widget}, versions: [{name: v1, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}}`
	)
	for name, c := range map[string]struct{ manifest, refusal, dropped string }{
		"a misspelling":          {manifest: configMap + "}, Data: {a: b}}", refusal: `ConfigMap/a: unknown field "Data"`},
		"values that are zero":   {manifest: configMap + "}, a: false, b: {}}", refusal: `ConfigMap/a: unknown fields "a", "b"`},
		"of a kind in the set":   {manifest: widget + "}, sise: 1}", refusal: `Widget/a: unknown field "sise"`},
		"ciphertext":             {manifest: configMap + `}, data: {a: "ENC[AES256_GCM,data:a]"}, ` + sops + "}", refusal: `ConfigMap/a: unknown field "sops"`},
		"a mere signature":       {manifest: widget + "}, " + sops + "}", dropped: "sops"},
		"a status":               {manifest: configMap + "}, status: {a: b}}", dropped: "status"},
		"a null":                 {manifest: widget + "}, sise: null}", dropped: "sise"},
		"ignored":                {manifest: widget + ignore + "}, sise: 1}", dropped: "sise"},
		"ignored in a Role":      {manifest: "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a" + ignore + "}, rule: []}", dropped: "rule"},
		"in what is not applied": {manifest: configMap + ", labels: {kustomize.toolkit.fluxcd.io/ssa: Ignore}}, Data: {}}", dropped: "Data"},
	} {
		t.Run(name, func(t *testing.T) {
			check := checked(t, Tolerance{Tolerated: Tolerated{}}, crd, c.manifest)
			if assert.Empty(t, check.Warnings); c.refusal != "" {
				assert.EqualError(t, check.Err, "app/all.yaml: "+c.refusal)
				return
			}
			require.NoError(t, check.Err)
			assert.NotContains(t, string(check.Set.stages[mainStage][0].manifest), `"`+c.dropped+`"`)
		})
	}
}

func TestOnlyAMistakeChangesTheDigest(t *testing.T) {
	with := func(field string) *Set {
		set, err := setOf(t, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, "+field+"}")
		require.NoError(t, err)
		return set
	}
	plain := with("").stages[mainStage][0]
	assert.EqualValues(t, sha256.Sum256(plain.manifest), plain.hash, "stored digests stay valid")
	assert.Equal(t, with("").Digest, with("Data: null, status: {a: b}").Digest)
	assert.NotEqual(t, with("").Digest, with("Data: {a: b}").Digest)
	assert.NotEqual(t, with("Data: {a: c}").Digest, with("Data: {a: b}").Digest)
}

func TestALiveObjectIsToleratedUntilACommitTouchesIt(t *testing.T) {
	const start = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, "
	const live, edited, another, mended = start + "Data: a}", start + "Data: b}", start + "Data: a, DATA: b}", start + "}"
	first := checked(t, Tolerance{IsApplied: true}, live)
	require.NoError(t, first.Err)
	assert.Equal(t, []string{`app/all.yaml: ConfigMap/a: unknown field "Data"`}, first.Warnings)

	history := meta.History{{Metadata: map[string]string{}}}
	assert.Nil(t, ToleratedIn(history))
	first.Tolerated.StoreIn(history)
	stored := ToleratedIn(history)

	assert.NoError(t, checked(t, Tolerance{Tolerated: stored}, live).Err, "a commit to another object")
	assert.NoError(t, checked(t, Tolerance{Tolerated: stored, IsApplied: true}, edited).Err, "a new variable")
	assert.Error(t, checked(t, Tolerance{Tolerated: stored, IsApplied: true}, another).Err, "a variable that makes a new field")
	touched := checked(t, Tolerance{Tolerated: stored}, edited)
	assert.Error(t, touched.Err)
	assert.NoError(t, checked(t, Tolerance{Tolerated: stored.After(touched, false)}, live).Err, "a revert")

	stored.After(checked(t, Tolerance{Tolerated: stored}, mended), true).StoreIn(history)
	assert.Error(t, checked(t, Tolerance{Tolerated: ToleratedIn(history), IsApplied: true}, live).Err, "the mistake is made anew")
}
