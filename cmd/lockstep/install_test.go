package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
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

func TestOutlinesNameTheSameKindsAsTheDefinitions(t *testing.T) {
	whole, err := install.Definitions(sync.CRDs(), reconcilers.CRDs())
	require.NoError(t, err)
	outlines, err := install.Outlines(sync.CRDs(), reconcilers.CRDs())
	require.NoError(t, err)
	require.Len(t, outlines, len(whole))
	for i := range whole {
		assert.Equal(t, install.KindOf(whole[i]), install.KindOf(outlines[i]))
		assert.NotContains(t, fmt.Sprint(outlines[i]), "lastTransitionTime")
	}
	assert.NotEmpty(t, install.JudgedKinds(whole))
	assert.Equal(t, install.JudgedKinds(whole), install.JudgedKinds(outlines))
}
