package source

import (
	"context"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func TestFollow(t *testing.T) {
	const unusable = "has an artifact that cannot be used: the forge is down"
	for name, test := range map[string]struct {
		uid              types.UID
		revision, digest string
		loadErr          error

		wantLoads           int
		wantID, wantFailure string
	}{
		"the published artifact ends a failure": {uid: "a", revision: "v1", digest: "d1", wantID: "v1 d1"},
		"a new revision":                        {uid: "a", revision: "v2", digest: "d1", wantLoads: 1, wantID: "v2 d1"},
		"new files at the same revision":        {uid: "a", revision: "v1", digest: "d2", wantLoads: 1, wantID: "v1 d2"},
		"a source that was made again":          {uid: "b", revision: "v1", digest: "d1", wantLoads: 1, wantID: "v1 d1"},
		"a failure keeps the last files":        {uid: "a", revision: "v2", loadErr: errDown, wantLoads: 1, wantID: "v1 d1", wantFailure: unusable},
		"but not those of a deleted source":     {uid: "b", revision: "v2", loadErr: errDown, wantLoads: 1, wantID: "", wantFailure: unusable},
		"a busy server changes nothing":         {uid: "a", revision: "v2", loadErr: errHostBusy, wantLoads: 1, wantID: "v1 d1", wantFailure: "earlier"},
	} {
		t.Run(name, func(t *testing.T) {
			builder := files.NewTreeBuilder()
			tree := files.NewReader(builder).WholeFS(builder.AddFiles(nil))
			src, snapshots, loads := snapshot.Git(key), &snapshot.Registry{}, 0
			snapshots.Publish(src, "a", snapshot.Snapshot{Files: tree, Revision: "v1", Digest: "d1"})
			snapshots.Fail(src, "a", "earlier")

			foreign := foreignArtifact{&meta.Artifact{Revision: test.revision, Digest: test.digest}, src, test.uid, 0}
			loaded, err := follow(t.Context(), snapshots, foreign, func(_ context.Context, a *meta.Artifact) (snapshot.Snapshot, error) {
				loads++
				return snapshot.Snapshot{Files: tree, Revision: a.Revision, Digest: a.Digest}, test.loadErr
			})
			assert.ErrorIs(t, err, test.loadErr)
			assert.Equal(t, test.wantLoads, loads)
			assert.Equal(t, loads > 0 && err == nil, loaded)
			assert.Equal(t, test.wantID, snapshots.Entry(src).ID())
			assert.Equal(t, test.wantFailure, snapshots.Entry(src).Problem)
		})
	}
}
