package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// treeOf takes each file as name=content.
func treeOf(t *testing.T, ignore string, contents ...string) *FS {
	t.Helper()
	builder, named := NewTreeBuilder(), map[string][]byte{}
	for _, entry := range contents {
		name, content, _ := strings.Cut(entry, "=")
		named[name] = []byte(content)
	}
	root := builder.AddFiles(named)
	tree, err := NewReader(builder).FS(root, ignore)
	require.NoError(t, err)
	return tree
}

func TestChangesSinceNamesWhatDiffers(t *testing.T) {
	open := func(contents ...string) *FS { return treeOf(t, "", contents...).Whole() }
	before := open("a/same=1", "a/edited=1", "gone/x=1", "turns=1", "z/same=1")
	after := open("a/same=1", "a/edited=2", "a/new=1", "turns/x=1", "z/same=1")

	assert.Equal(t, []string{"a/edited", "a/new", "gone", "turns"}, after.ChangesSince(before, 4))
	assert.Nil(t, after.ChangesSince(before, 3))
	assert.Equal(t, []string{}, after.ChangesSince(after, 0))
}

func TestAnyPathMayHaveChangedWithWhatIsIgnored(t *testing.T) {
	plain, ignoring := treeOf(t, "", "a/x=1"), treeOf(t, "", "a/x=1", "a/.sourceignore=y")
	for name, c := range map[string]struct {
		before, after *FS
		want          []string
	}{
		"the same rules":                           {ignoring, treeOf(t, "", "a/x=2", "a/.sourceignore=y"), []string{"a/x"}},
		"another pattern in a file":                {ignoring, treeOf(t, "", "a/x=1", "a/.sourceignore=x"), nil},
		"another pattern in the spec":              {plain, treeOf(t, "x", "a/x=1"), nil},
		"a new folder that turns the defaults off": {plain, treeOf(t, "", "a/x=1", "b/.sourceignore=y"), nil},
	} {
		assert.Equal(t, c.want, c.after.VisibleChangesSince(c.before, 10), name)
	}
}
