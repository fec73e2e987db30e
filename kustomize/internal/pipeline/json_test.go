package pipeline

import (
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

func FuzzMarshalEqualsKustomize(f *testing.F) {
	for _, seed := range []string{
		"a: text\nb: 12\nc: true\nd: ~\ne:\nf: []\ng: {}\nh: '12'\ni: yes\nj: <é>",
		"a: [0x1F, 017, 1_000, -0, +1]", "a: [1.50, 1e3, True, 2001-01-01]", "a: {b: }", "a: !!binary aGk=",
		"a: |\n  two\n  \tlines\n# A comment\nb: |-\n  one", "a:\n- |+\n  kept\n\n- |2\n    indented\n", "a: >\n  folded\n    more\n  text\n",
		`a: ["\ttab\n", "x \n y", "\x7f", "\u2028", ' a ']`, "a: # A comment\n  - b # Another\n  # A third\nc: [d, # A fourth\n  e]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := yamlfile.Parse("a.yaml", []byte("kind: A\nmetadata: {name: a}\n"+text), limit.Set{YAMLDepth: 20, YAMLAliases: 100})
		if err != nil {
			return
		}
		objects, _ := file.Objects()
		for _, object := range objects {
			requireSameJSON(t, object)
		}
	})
}

func requireSameJSON(t *testing.T, object *yaml.RNode) {
	t.Helper()
	got, err := marshal(object)
	want, wantErr := object.MarshalJSON()
	require.Equal(t, wantErr, err)
	require.Equal(t, string(want), string(got))
}
