package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

var limits = limit.Set{YAMLDepth: 20, YAMLAliases: 1000}

func addSeeds(f *testing.F) {
	f.Helper()
	for _, seed := range []string{
		"kind: A\nmetadata: {name: a}\ndata: |+\n  café\n\n...\n# Nothing.\n---\nkind: B\nmetadata:\n  name: b\n",
		"%YAML 1.2\n---\n---\nkind: List\nitems:\n- &a {kind: A, metadata: {name: a}}\n- {<<: *a, kind: B}\n",
		`{"kind": "A", "metadata": {"name": "\ud83d\ude00"}}`,
		"a: 'b\n<<<<<<< HEAD\n'\n\tc: &c [*c]\n",
	} {
		f.Add(seed)
	}
}

// outcome is all that a caller can learn of a file.
func outcome(raw []byte) string {
	file, err := Parse("f", raw, limits)
	if err != nil {
		return err.Error()
	}
	return string(file.Text)
}

// FuzzParse checks that an error names a line that exists, that the text which
// kustomize gets is stable, and that the way a file is saved changes nothing.
func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Parse("f", []byte(text), limits); err == nil {
			require.Equal(t, string(file.Text), outcome(file.Text))
		} else {
			var line int
			_, scanErr := fmt.Sscanf(err.Error(), "f:%d: ", &line)
			require.NoError(t, scanErr, "beside %v", err)
			// The parser also counts Unicode's line separators.
			require.LessOrEqual(t, line, 1+len(regexp.MustCompile("[\n\u0085\u2028\u2029]").FindAll(Text([]byte(text)), -1)), err)
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		want := outcome([]byte(text))
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for _, saved := range []string{"\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), wide} {
			require.Equal(t, want, outcome([]byte(saved)))
		}
	})
}

// FuzzObjects checks that kustomize finds no other objects in a file than were checked.
func FuzzObjects(f *testing.F) {
	addSeeds(f)
	names := func(objects []*yaml.RNode) (names []string) {
		for _, object := range objects {
			if !strings.HasSuffix(object.GetKind(), "List") {
				names = append(names, object.GetKind()+"/"+object.GetName())
			}
		}
		slices.Sort(names)
		return names
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("f", []byte(text), limits)
		if err != nil || file.CheckJSON() != nil {
			return
		}
		ours, err := file.Objects()
		if err != nil {
			return
		}
		if theirs, err := resource.NewFactory(nil).RNodesFromBytes(file.Text); err == nil {
			require.Equal(t, names(theirs), names(ours))
		}
	})
}
