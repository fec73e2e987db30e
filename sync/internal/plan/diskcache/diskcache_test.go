package diskcache

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func valuesOf(c *Cache, key string) (values []string) {
	for value := range c.Values(key) {
		values = append(values, string(value))
	}
	return values
}

// addLater makes all else older first, as a file system's clock may be coarse.
func addLater(t *testing.T, c *Cache, key, value string) {
	t.Helper()
	for _, f := range filesIn(c.disk.Dir) {
		require.NoError(t, os.Chtimes(f.path, time.Time{}, f.ModTime().Add(-time.Hour)))
	}
	c.Add(key, []byte(value))
}

func TestAKeyHasItsLatestValues(t *testing.T) {
	c := Open(t.TempDir(), 1<<20)
	for _, value := range []string{"1", "2", "3", "4", "5"} {
		addLater(t, c, "key", value)
	}
	assert.Equal(t, []string{"5", "4", "3", "2"}, valuesOf(c, "key"))
	assert.Empty(t, valuesOf(c, "another"))

	c.build = "another"
	assert.Empty(t, valuesOf(c, "key"))
}

func TestTrimDropsTheLeastRecentlyUsed(t *testing.T) {
	c := Open(t.TempDir(), 2*(fileOverhead+1))
	for _, key := range []string{"a", "b", "c"} {
		addLater(t, c, key, key)
	}
	for range c.Values("a") {
		break
	}
	c.Trim()
	assert.Equal(t, []string{"a"}, valuesOf(c, "a"))
	assert.Equal(t, []string{"c"}, valuesOf(c, "c"))
	assert.NoDirExists(t, filepath.Join(c.disk.Dir, c.folderOf("b")))
}

func TestValuesArePrivateAndDamageIsNoticed(t *testing.T) {
	c := Open(filepath.Join(t.TempDir(), "new"), 1<<20)
	c.Add("key", []byte("value"))
	file := filesIn(c.disk.Dir)[0].path
	for name, want := range map[string]fs.FileMode{file: 0o600, filepath.Dir(file): 0o700, c.disk.Dir: 0o700} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), name)
	}
	require.NoError(t, os.WriteFile(file, []byte("valve"), 0o600))
	assert.Empty(t, valuesOf(c, "key"))
	c.Add("key", []byte("value"))
	assert.Equal(t, []string{"value"}, valuesOf(c, "key"))
}

func TestACacheThatCannotBeWrittenKeepsNothing(t *testing.T) {
	for _, dir := range []string{"", filepath.Join(os.DevNull, "cache")} {
		c := Open(dir, 1<<20)
		c.Add("key", []byte("value"))
		c.Trim()
		assert.Empty(t, valuesOf(c, "key"))
	}
}

func TestRunsShareACache(t *testing.T) {
	dir := t.TempDir()
	values := []string{strings.Repeat("a", 20_000), strings.Repeat("b", 20_000), strings.Repeat("c", 20_000)}
	var runs sync.WaitGroup
	for _, value := range values {
		runs.Go(func() {
			c := Open(dir, 60_000)
			for range 10 {
				c.Add("key", []byte(value))
				assert.Subset(t, values, valuesOf(c, "key"))
				c.Trim()
			}
		})
	}
	runs.Wait()
}

func TestAnExecutableWithoutABuildIDIsReadWhole(t *testing.T) {
	differ := func(head string) bool {
		head += strings.Repeat("\x00", headSize)
		a, errA := identify(strings.NewReader(head + "a"))
		b, errB := identify(strings.NewReader(head + "b"))
		require.NoError(t, errA)
		require.NoError(t, errB)
		return a != b
	}
	assert.True(t, differ(""))
	assert.False(t, differ(strings.Repeat("0123456789abcdefgh-_/", 4)))
}
