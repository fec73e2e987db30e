package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChangesSinceNamesWhatDiffers(t *testing.T) {
	open := func(contents ...string) *FS {
		builder, named := NewTreeBuilder(), map[string][]byte{}
		for _, entry := range contents {
			name, content, _ := strings.Cut(entry, "=")
			named[name] = []byte(content)
		}
		root := builder.AddFiles(named)
		return NewReader(builder).WholeFS(root)
	}
	before := open("a/same=1", "a/edited=1", "gone/x=1", "turns=1", "z/same=1")
	after := open("a/same=1", "a/edited=2", "a/new=1", "turns/x=1", "z/same=1")

	assert.Equal(t, []string{"a/edited", "a/new", "gone", "turns"}, after.ChangesSince(before, 4))
	assert.Nil(t, after.ChangesSince(before, 3))
	assert.Equal(t, []string{}, after.ChangesSince(after, 0))
}
