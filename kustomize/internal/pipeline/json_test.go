package pipeline

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// A shortcut spares kustomize's own parser on the way in, and its printer on the way out.
func FuzzParsingAndMarshallingEqualKustomize(f *testing.F) {
	for _, seed := range []string{
		"a: text\nb: 12\nc: true\nd: ~\ne:\nf: []\ng: {}\nh: '12'\ni: yes\nj: <é>",
		"a: [0x1F, 017, 1_000, -0, +1]", "a: [1.50, 1e3, True, 2001-01-01]", "a: {b: }", "a: !!binary aGk=",
		"a: |\n  two\n  \tlines\n# A comment\nb: |-\n  one", "a:\n- |+\n  kept\n\n- |2\n    indented\n", "a: >\n  folded\n    more\n  text\n",
		`a: ["\ttab\n", "x \n y", "\x7f", "\u2028", ' a ']`, "a: # A comment\n  - b # Another\n  # A third\nc: [d, # A fourth\n  e]",
		"a: |+\n  kept\n\n--- # A comment\n---\n# Another\nkind: B\nmetadata: {name: b}\n...\n", "a:\n- |+\n kept\n\n# A comment", "a: &x {<<: {b: c}, d: e}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := yamlfile.Parse("a.yaml", []byte("kind: A\nmetadata: {name: a}\n"+text), limit.Set{YAMLDepth: 20, YAMLAliases: 100})
		if err != nil || file.CheckJSON() != nil {
			return
		}
		objects, err := file.Objects()
		if err != nil {
			return
		}
		theirs, err := factory.RNodesFromBytes(file.Text)
		if !file.ReadsAlike() {
			objects, err = theirs, nil
		}
		require.NoError(t, err)
		require.Len(t, objects, len(theirs))
		for i, object := range objects {
			got, err := marshal(object)
			want, wantErr := theirs[i].MarshalJSON()
			require.Equal(t, wantErr != nil, err != nil)
			require.Equal(t, string(want), string(got))
		}
	})
}
