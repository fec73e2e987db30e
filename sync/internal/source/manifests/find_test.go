package manifests

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

type tree = map[string]string

func filesOf(t *testing.T, contents tree) *files.FS {
	t.Helper()
	builder, raw := files.NewTreeBuilder(), map[string][]byte{}
	for name, content := range contents {
		if content != gone {
			raw[name] = []byte(content)
		}
	}
	made, err := files.NewReader(builder).FS(builder.AddFiles(raw), "")
	require.NoError(t, err)
	return made
}

const (
	gone = "<gone>"
	web  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n"
)

func TestFind(t *testing.T) {
	before := tree{"a/web.yaml": web, "staging/web.yaml": web, "paused/copy.yaml": web}
	// The app has a prefix, and gives the namespace.
	ref := cluster.Ref{GVK: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Namespace: "shop", Name: "prod-web"}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(web, ""), "\x00") + "\x00"
	movedAs := func(content string) tree { return tree{"a/web.yaml": gone, "b/new.yaml": content} }
	for name, c := range map[string]struct {
		change  tree
		folders []string
		want    string
	}{
		"it is deleted":                    {change: tree{"a/web.yaml": gone}},
		"it is edited out of its file":     {change: tree{"a/web.yaml": strings.Replace(web, "web", "other", 1)}},
		"it is commented out":              {change: tree{"a/web.yaml": "# kind: ConfigMap\n# metadata: {name: web}\n"}},
		"its file stays":                   {want: "a/web.yaml"},
		"its file is ignored":              {change: tree{".sourceignore": "a/"}, want: "a/web.yaml"},
		"its file is renamed":              {change: tree{"a/web.yaml": gone, "a/web.YAML": web}, want: "a/web.YAML (new)"},
		"it is pasted into a file":         {change: movedAs("kind: Secret\nmetadata: {name: s}\n---\n" + web), want: "b/new.yaml (new)"},
		"under its rendered name":          {change: movedAs(`{"kind": "ConfigMap", "metadata": {"name": "prod-web", "namespace": "shop"}}`), want: "b/new.yaml (new)"},
		"into a List":                      {change: movedAs("kind: List\nitems: [{kind: ConfigMap, metadata: {name: web}}]"), want: "b/new.yaml (new)"},
		"into a generator":                 {change: movedAs("configMapGenerator: [{name: web}]"), want: "b/new.yaml (new)"},
		"into a file with a typo":          {change: movedAs(web + "data: {a: [}\n"), want: "b/new.yaml (new)"},
		"into a file from Windows":         {change: movedAs(utf16), want: "b/new.yaml (new)"},
		"another kind gets its name":       {change: movedAs(strings.Replace(web, "ConfigMap", "Secret", 1))},
		"another namespace gets it":        {change: movedAs(web + "  namespace: other\n")},
		"a changelog tells of it":          {change: tree{"a/web.yaml": gone, "CHANGELOG.md": "# News\n\n- The ConfigMap web: its name is gone.\n"}},
		"another cluster's copy is edited": {change: tree{"a/web.yaml": gone, "staging/web.yaml": web + "data: {a: b}\n"}},
		"a folder has had a copy":          {change: tree{"a/web.yaml": gone}, folders: []string{"paused", "missing"}, want: "paused/copy.yaml"},
	} {
		after := maps.Clone(before)
		maps.Copy(after, c.change)
		found, err := NewFinder(filesOf(t, after)).Find(ref, Origin{filesOf(t, before), "a/web.yaml"}, c.folders)
		require.NoError(t, err, name)
		var got []string
		for _, m := range found.Manifests {
			got = append(got, fmt.Sprint(m.Path, map[bool]string{true: " (new)"}[m.IsNew]))
		}
		assert.Equal(t, c.want, strings.Join(got, ", "), name)
	}
}
