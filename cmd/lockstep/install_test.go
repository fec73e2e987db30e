package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The names come from the files' names, and a CRD that they missed could be pruned.
func TestOwnDefinitionsNamesEveryCRD(t *testing.T) {
	definitions, err := manifests(nil)
	require.NoError(t, err)
	require.NotEmpty(t, definitions)
	var want []string
	for _, definition := range definitions {
		want = append(want, definition.GetName())
	}

	names, err := ownDefinitions()

	require.NoError(t, err)
	assert.Equal(t, want, names)
}
