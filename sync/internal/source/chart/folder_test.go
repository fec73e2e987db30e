package chart

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

func linkedChart(shared string, links tree) Local {
	builder := files.NewTreeBuilder()
	root := builder.AddFilesAndLinks(map[string][]byte{
		"web/Chart.yaml": []byte("{apiVersion: v2, name: web, version: 1.0.0}"), "web/.helmignore": []byte("*.md"), "shared/a.yaml": []byte(shared),
	}, links)
	return Local{Source: files.NewReader(builder).WholeFS(root), Path: "web", Limits: artifact.Limits{Files: 1000}}
}

func TestAChartHasWhatItsLinksLeadTo(t *testing.T) {
	links := tree{"web/templates": "../shared", "web/values.yaml": "../shared/a.yaml", "web/README.md": "gone"}
	draft, err := linkedChart("a: 1", links).Inspect()
	require.NoError(t, err)
	edited, err := linkedChart("a: 2", links).Inspect()
	require.NoError(t, err)
	assert.NotEqual(t, draft.Inputs, edited.Inputs)

	packaged, _, err := draft.Build(draft.Version, nil)
	require.NoError(t, err)
	for _, name := range []string{"web/templates/a.yaml", "web/values.yaml"} {
		content, err := packaged.Files.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, "a: 1", string(content))
	}
}

func TestLinksThatAChartCannotHave(t *testing.T) {
	bomb := tree{"web/files": "../0", "40/a": "../shared"}
	for level := range 40 {
		bomb[fmt.Sprint(level, "/a")], bomb[fmt.Sprint(level, "/b")] = fmt.Sprint("../", level+1), fmt.Sprint("../", level+1)
	}
	for want, links := range map[string]tree{
		`web/a is a symbolic link to "gone", which does not exist`:                    {"web/a": "gone"},
		`web/a is a symbolic link to "../../shared", which is outside the repository`: {"web/a": "../../shared"},
		"symbolic links lead from web back to itself":                                 {"web/a": ".."},
		"with all that its links lead to, the chart has more than 1000 files":         bomb,
	} {
		_, err := linkedChart("", links).Inspect()
		assert.ErrorContains(t, err, want)
	}
}

func TestTheWayAChartsFilesAreSavedChangesNothing(t *testing.T) {
	for name, saved := range map[string]struct {
		lineEnd  string
		encoding encoding.Encoding
	}{
		"CR": {"\r", unicode.UTF8}, "BOM": {"\n", unicode.UTF8BOM}, "UTF-16": {"\r\n", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
	} {
		contents := tree{
			"web/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "web/values.yaml": "drink: café\n",
			"web/.helmignore": "*.key\n*.md\n", "web/tls.key": "", "web/README.md": "", "prod.yaml": "drink: thé\n",
		}
		for file, text := range contents {
			var err error
			contents[file], err = saved.encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", saved.lineEnd))
			require.NoError(t, err)
		}
		for want, paths := range map[string][]string{"café": nil, "thé": {"web/values.yaml", "prod.yaml"}} {
			draft, err := Local{Source: treeOf(contents), Path: "web", Values: ValuesFiles{Paths: paths}}.Inspect()
			require.NoError(t, err, name)
			packaged, _, err := draft.Build(draft.Version, nil)
			require.NoError(t, err, name)
			loaded, err := loader.LoadArchive(bytes.NewReader(packaged.Packed))
			require.NoError(t, err, name)
			assert.Equal(t, map[string]any{"drink": want}, loaded.Values, name)
			assert.Len(t, loaded.Files, 1, "%s: all but .helmignore is hidden", name)
		}
	}
}
