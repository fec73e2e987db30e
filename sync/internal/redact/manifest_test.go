package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestOnlyCiphertextIsNoClearSecret(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\n"
	const named = secret + "metadata: {name: login}\n"
	for text, want := range map[string]bool{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}":                                      false,
		named + "data: {a: 'ENC[AES256_GCM,data:x]'}\nsops: {version: 3.13.1}":                                      false,
		named + "data: {a: 'ENC[AES256_GCM,data:x]', b: eA==}":                                                      true,
		named + "stringData: {pin: 1234}":                                                                           true,
		named + "stringData: hunter2":                                                                               true,
		secret + "metadata: {name: login, annotations: {last-applied: hunter2}}\ndata: {a: 'ENC[x]'}":               true,
		"spec: {patches: [{target: {kind: Secret}, patch: '- {op: add, path: /stringData, value: {a: hunter2}}'}]}": true,
	} {
		var manifest map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(text), &manifest))
		assert.Equal(t, want, HoldsClearSecret(manifest), text)
	}
}
