package v1alpha1

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFieldSetTradesPrecisionForRoom(t *testing.T) {
	of := func(objects int, path string) FieldSet {
		paths := map[string][]string{}
		for i := range objects {
			paths[strconv.Itoa(i)] = []string{path}
		}
		return NewFieldSet(paths)
	}
	small, large := of(2, "a").Keeping(of(1, "b")), of(1000, "a")
	assert.True(t, small.Has("1", "a") && small.Has("0", "b"))
	assert.False(t, small.Has("2", "a") || small.Has("1", "b"))
	assert.True(t, large.Has("999", "a") && large.Has("any", "a"))
	assert.False(t, large.Has("999", "b"))
	assert.Equal(t, of(1, "c"), of(1, "c").Keeping(of(300, "a").Keeping(of(300, "b"))))
}
