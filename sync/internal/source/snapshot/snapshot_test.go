package snapshot_test

import (
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

var source = snapshot.Git(types.NamespacedName{Namespace: "flux-system", Name: "fleet"})

func repository(uid types.UID) *sourcev1.GitRepository {
	return &sourcev1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name, UID: uid}}
}

func TestOnlyNewsIsAnnounced(t *testing.T) {
	var registry snapshot.Registry
	announced := 0
	registry.Subscribe(func(snapshot.Source) { announced++ })
	for _, digest := range []string{"a", "a", "b"} {
		registry.Publish(source, "uid", snapshot.Snapshot{Revision: "main@sha1:1", Digest: digest})
	}
	assert.Equal(t, 2, announced, "new ignore rules change the digest alone")
}

func TestNamesakeGetsNothingOfItsPredecessor(t *testing.T) {
	var registry snapshot.Registry
	registry.Publish(source, "old", snapshot.Snapshot{Revision: "main@sha1:1", Files: &files.FS{}})
	_, ok := registry.Current(repository("new"))
	assert.False(t, ok)
	_, ok = registry.Current(repository("old"))
	assert.True(t, ok)

	registry.Delete(source)
	_, ok = registry.Current(repository("old"))
	assert.False(t, ok)
}

func TestRevisionsAreInTheOrderOfTheirComing(t *testing.T) {
	var r snapshot.Registry
	source := snapshot.Git(types.NamespacedName{Name: "repo"})
	for _, revision := range []string{"a", "b", "b", "c", "b"} {
		r.Publish(source, "uid", snapshot.Snapshot{Revision: revision})
	}
	assert.Equal(t, []string{"a", "b", "c", "b"}, r.Revisions(source))
}
