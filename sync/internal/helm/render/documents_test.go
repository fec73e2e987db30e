package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADocumentsLastStringKeepsItsLineEndsInAManifest(t *testing.T) {
	for _, value := range []string{`a`, `a\n`, `a\n\n`, `\n`} {
		want, err := Objects("a.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: "`+value+`"}}`)
		require.NoError(t, err)
		documents, err := documentsOf(want)
		require.NoError(t, err)
		got, err := Objects("a.yaml", documents[0].YAML+"\n")
		require.NoError(t, err)
		assert.Equal(t, want, got, value)
	}
}
