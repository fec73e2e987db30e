package report

import (
	"fmt"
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

// tracers returns a way to open tracers of a repository with the apps db and web. They share the mirrors in a folder.
func tracers(t *testing.T, repo *gittest.Repo, dir string) (open func() tracer) {
	t.Helper()
	url, err := remote.ParseURL(repo.Serve().URL)
	require.NoError(t, err)
	repository, err := remote.New(url, remote.Credentials{})
	require.NoError(t, err)
	mirrors, err := git.Open(dir, git.Limits{})
	require.NoError(t, err)

	var apps []*app.App
	for _, name := range []string{"db", "web"} {
		apps = append(apps, kustomization.Kind{}.Describe(&kustomizev1.Kustomization{
			ObjectMeta: metav1.ObjectMeta{Namespace: apptest.Namespace, Name: name},
			Spec:       kustomizev1.KustomizationSpec{Path: name, SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: "repo"}},
		}))
	}
	s := survey{
		Options: Options{Board: &engine.Board{}, Apps: app.Lister{Following: app.FollowNone}, PlanKinds: app.Kinds{kustomization.Kind{}}}, namespace: apptest.Namespace,
		sources: []followedSource{{Source: apptest.Source("repo"), repository: &sourcev1.GitRepository{}}},
	}.of(apps)
	return func() tracer {
		history, err := mirrors.OpenHistory(repository)
		require.NoError(t, err)
		t.Cleanup(history.Close)
		return tracer{survey: s, history: history, planner: s.newPlanner()}
	}
}

// rendering has one object for each app, which is named after the app and its version.
func rendering(db, web string) gittest.Files {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: %s}}"
	return gittest.Files{"db/a.yaml": fmt.Sprintf(manifest, "db-"+db), "web/a.yaml": fmt.Sprintf(manifest, "web-"+web)}
}

func TestAMergeOfTheAppliedCommitDoesNotReplaceItsChange(t *testing.T) {
	for name, c := range map[string]struct {
		merged gittest.Files
		// local has the apps that the merge's first parent affects.
		local, want []string
	}{
		"it takes the change along":   {rendering("local", "applied"), []string{"db"}, nil},
		"it changes that app again":   {rendering("local", "merged"), []string{"db"}, []string{"web"}},
		"it overrides a local change": {rendering("local", "applied"), []string{"db", "web"}, []string{"web"}},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.NewRepo(t)
			applied, local := repo.Commit("applied", rendering("0", "applied")), repo.Commit("local", rendering("local", "0"))
			merge := repo.Git("commit-tree", "-m", "Pull", "-p", local, "-p", applied, repo.Commit("tree", c.merged)+"^{tree}")
			repo.Git("update-ref", "refs/heads/main", merge)

			steps := []step{changing(local, c.local...), changing(merge, "web")}
			require.NoError(t, tracers(t, repo, t.TempDir())().leaveToMerged(t.Context(), applied, steps))
			assert.Equal(t, c.local, steps[0].affected)
			assert.ElementsMatch(t, c.want, steps[1].affected)
		})
	}
}

func TestATraceThroughADamagedStoreIsMadeAgain(t *testing.T) {
	repo, dir := gittest.NewRepo(t), t.TempDir()
	base, tip := repo.Commit("main", rendering("0", "0")), repo.Commit("main", rendering("0", "1"))
	open := tracers(t, repo, dir)

	first := open()
	require.NoError(t, first.trace(t.Context(), base, []step{{commit: tip}}))
	packs, err := filepath.Glob(filepath.Join(dir, "*", "packs", "*.pack"))
	require.NoError(t, err)
	require.NotEmpty(t, packs)
	require.NoError(t, os.Truncate(packs[0], 12))
	require.ErrorIs(t, first.trace(t.Context(), base, []step{{commit: tip}}), store.ErrDamaged)

	steps := []step{{commit: tip}}
	require.NoError(t, open().trace(t.Context(), base, steps))
	assert.Equal(t, []string{"web"}, steps[0].affected)
}
