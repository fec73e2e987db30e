package kustomization_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func configMapsNamed(prefix string, count int) (manifests string) {
	for i := range count {
		manifests += sample.ConfigMap(fmt.Sprint(prefix, i), "text")
	}
	return manifests
}

func TestPastALimitOnlyThatAppOrSourceFails(t *testing.T) {
	f := start(t, rig.Files{
		"sound/a.yaml":               sample.ConfigMap("sound", "one"),
		"large/a.yaml":               sample.ConfigMap("large", strings.Repeat("x", 5000)),
		"many/a.yaml":                configMapsNamed("many", 9),
		"renamed/a.yaml":             configMapsNamed(strings.Repeat("old", 40), 4),
		"outside/kustomization.yaml": "configMapGenerator: [{name: a, files: [../../salt]}]",
	}, "--max-file-size=4Ki", "--max-objects=8", "--max-inventory-size=1Ki", "--max-blob-size=8Ki")
	sound, renamed := f.app("sound"), f.app("renamed")
	assert.Contains(t, f.awaitFailure(f.app("large"), meta.BuildFailedReason), "large/a.yaml: the file has more than 4Ki")
	assert.Contains(t, f.awaitFailure(f.app("many"), meta.BuildFailedReason), "--max-objects")
	assert.Contains(t, f.awaitFailure(f.app("outside"), meta.BuildFailedReason), "is outside the repository")
	f.awaitApplied(sound, renamed)

	f.push(rig.Files{"renamed/a.yaml": configMapsNamed(strings.Repeat("new", 40), 4), "sound/a.yaml": sample.ConfigMap("sound", "two")})
	assert.Contains(t, f.awaitFailure(renamed, meta.BuildFailedReason), "--max-inventory-size")
	assert.False(t, f.Exists(f.configMap(strings.Repeat("new", 40)+"0")))
	assert.Len(t, inventory(renamed), 4)
	f.awaitValue("sound", "two")

	other := f.NewRepo()
	other.Push(rig.Files{"zeros": strings.Repeat("0", 9000)})
	assert.Contains(t, f.AwaitNotReady(other.GitRepository("other"), sourcev1.GitOperationFailedReason).Message, "--max-blob-size")
}

func TestASkippedFileIsWarnedOfOnceAndALinkIsFollowedOnceItIsNamed(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one"), "elsewhere.yaml": sample.ConfigMap("elsewhere", "one")})
	a := f.app("a")
	f.awaitApplied(a)

	f.push(rig.Files{"a/b.YAML": sample.ConfigMap("b", "one")})
	f.awaitEvent(a, "BuildWarning", "a/b.YAML: skipped")

	require.NoError(t, os.Symlink("../elsewhere.yaml", filepath.Join(f.Repo().Git("rev-parse", "--show-toplevel"), "a/link.yaml")))
	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "two")})
	f.awaitEvent(a, "BuildWarning", "a/link.yaml: skipped, because it is a symbolic link")
	f.awaitApplied(a)
	assert.Equal(t, []string{"a__ConfigMap"}, inventory(a))

	f.push(rig.Files{"a/kustomization.yaml": "resources: [a.yaml, link.yaml]"})
	f.awaitValue("elsewhere", "one")
	assert.Equal(t, 1, strings.Count(f.lockstep.Logs(), "a/b.YAML: skipped"))
}

func TestARenderThatHangsDoesNotStopTheOthers(t *testing.T) {
	f := prepare(t)
	asked, release := make(chan struct{}, 1), make(chan struct{})
	base := f.Serve(func(w http.ResponseWriter, r *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		select {
		case <-release:
			fmt.Fprint(w, sample.ConfigMap("slow", "one"))
		case <-r.Context().Done():
		}
	})
	f.begin(rig.Files{"slow/kustomization.yaml": "resources: [" + base + "/a.yaml]", "quick/a.yaml": sample.ConfigMap("quick", "one")}, "--concurrent=1")
	slow := f.app("slow")
	f.Await("the render to hang", func() error {
		if len(asked) == 0 {
			return errors.New("the base is not asked for")
		}
		return nil
	})
	f.awaitApplied(f.app("quick"))
	f.Get(slow)
	assert.Empty(t, slow.Status.LastAttemptedRevision, "its first render is still under way")

	close(release)
	f.awaitApplied(slow)
}
