// Package diskcache keeps the results of work between runs of one executable.
//
// A key has a folder, and each of its values a file in there that is named by its digest. So runs
// can share a cache with no lock, and damage is noticed. No failure is reported: a value that
// cannot be written or read only has to be worked out again.
package diskcache

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
)

const (
	// valuesPerKey is enough for a main branch and a few others.
	valuesPerKey = 4
	// fileOverhead is what a file and its folder may take of a disk besides the content.
	fileOverhead = 8 << 10
)

// A Cache is a folder that only its user can read. A nil one keeps nothing. It is for one goroutine.
type Cache struct {
	disk     artifact.Disk
	maxSize  int64
	build    digest.Digest
	hasGrown bool
}

// Open returns the cache in a folder, which [Cache.Trim] holds to maxSize bytes. It is nil if dir is
// empty, or if the running executable cannot be told from others.
func Open(dir string, maxSize int64) *Cache {
	if dir == "" {
		return nil
	}
	build, err := identifyExecutable()
	if err != nil {
		return nil
	}
	return &Cache{disk: artifact.Disk{Dir: dir}, maxSize: maxSize, build: build}
}

func (c *Cache) folderOf(key string) string {
	return digest.FromString(c.build.String() + key).Encoded()
}

// Values yields those of a key, the most recently used first. The one at which the caller stops
// counts as used.
func (c *Cache) Values(key string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if c == nil {
			return
		}
		for _, f := range filesIn(filepath.Join(c.disk.Dir, c.folderOf(key))) {
			value, err := os.ReadFile(f.path)
			if err == nil && digest.FromBytes(value).Encoded() == f.Name() && !yield(value) {
				_ = os.Chtimes(f.path, time.Time{}, time.Now())
				return
			}
		}
	}
}

// Add gives a key another value, and drops the least recently used of too many.
func (c *Cache) Add(key string, value []byte) {
	if c == nil {
		return
	}
	c.hasGrown = true
	folder := c.folderOf(key)
	others := filesIn(filepath.Join(c.disk.Dir, folder))
	for _, f := range others[min(len(others), valuesPerKey-1):] {
		_ = os.Remove(f.path)
	}
	_ = c.disk.WriteNamed(folder, digest.FromBytes(value).Encoded(), value)
}

// Trim drops the least recently used values, of any executable, until the rest fit.
func (c *Cache) Trim() {
	if c == nil || !c.hasGrown {
		return
	}
	var size int64
	for _, f := range filesIn(c.disk.Dir) {
		if size += f.Size() + fileOverhead; size > c.maxSize {
			_ = os.Remove(f.path)
			_ = os.Remove(filepath.Dir(f.path)) // It stays unless it is empty.
		}
	}
}

type file struct {
	fs.FileInfo

	path string
}

// filesIn returns the files beneath a folder, the most recently used first.
func filesIn(dir string) (files []file) {
	// Another run may remove any of them meanwhile.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				files = append(files, file{info, filepath.Join(dir, name)})
			}
		}
		return nil
	})
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
