package snapshot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
)

var source = types.NamespacedName{Namespace: "flux-system", Name: "fleet"}

func TestOnlyNewsIsAnnounced(t *testing.T) {
	var registry snapshot.Registry
	announced := 0
	registry.Subscribe(func(types.NamespacedName) { announced++ })
	for _, digest := range []string{"a", "a", "b"} {
		registry.Publish(source, "uid", snapshot.Snapshot{Revision: "main@sha1:1", Digest: digest})
	}
	assert.Equal(t, 2, announced, "new ignore rules change the digest alone")
}

func TestNamesakeGetsNothingOfItsPredecessor(t *testing.T) {
	var registry snapshot.Registry
	registry.Publish(source, "old", snapshot.Snapshot{Revision: "main@sha1:1"})
	_, ok := registry.Current(source, "new")
	assert.False(t, ok)
	_, ok = registry.Current(source, "old")
	assert.True(t, ok)

	registry.Withdraw(source)
	_, ok = registry.Current(source, "old")
	assert.False(t, ok)
}
