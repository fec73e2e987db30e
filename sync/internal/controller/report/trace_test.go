package report

import (
	"os"
	"path/filepath"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

func TestATraceThroughADamagedStoreIsMadeAgain(t *testing.T) {
	repo, dir := gittest.NewRepo(t), t.TempDir()
	base := repo.Commit("main", gittest.Files{"web/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: a}}"})
	tip := repo.Commit("main", gittest.Files{"README.md": "Hello."})
	url, err := remote.ParseURL(repo.Serve().URL)
	require.NoError(t, err)
	repository, err := remote.New(url, remote.Credentials{})
	require.NoError(t, err)
	mirrors, err := git.Open(dir, git.Limits{})
	require.NoError(t, err)

	web := kustomization.Kind{}.Describe(&kustomizev1.Kustomization{
		ObjectMeta: metav1.ObjectMeta{Namespace: apptest.Namespace, Name: "web"},
		Spec:       kustomizev1.KustomizationSpec{Path: "./web", SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: "repo"}},
	})
	s := survey{
		Options: Options{Board: &engine.Board{}, Apps: app.Lister{Following: app.FollowNone}, PlanKinds: app.Kinds{kustomization.Kind{}}}, namespace: apptest.Namespace,
		sources: []followedSource{{Source: web.Source, repository: &sourcev1.GitRepository{}}},
	}.of([]*app.App{web})
	open := func() tracer {
		history, err := mirrors.OpenHistory(repository)
		require.NoError(t, err)
		t.Cleanup(history.Close)
		return tracer{survey: s, history: history, planner: s.newPlanner()}
	}

	first := open()
	require.NoError(t, first.trace(t.Context(), base, []step{{commit: tip}}))
	packs, err := filepath.Glob(filepath.Join(dir, "*", "packs", "*.pack"))
	require.NoError(t, err)
	require.NotEmpty(t, packs)
	require.NoError(t, os.Truncate(packs[0], 12))
	require.ErrorIs(t, first.trace(t.Context(), base, []step{{commit: tip}}), store.ErrDamaged)

	steps := []step{{commit: tip}}
	require.NoError(t, open().trace(t.Context(), base, steps))
	assert.Empty(t, steps[0].affected)
}
