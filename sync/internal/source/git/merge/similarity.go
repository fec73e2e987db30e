package merge

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

const (
	// maxChunk is where Git cuts a long line.
	maxChunk = 64
	// maxWork bounds one side's search to about a second, since a pull request chooses the files. It
	// counts the bytes read and the chunks compared, and pairWork for each pair of files.
	maxWork  = 200_000_000
	pairWork = 50
)

// A chunk stands for all of a file's lines, or parts of long lines, that are alike.
type chunk struct {
	hash  uint64
	bytes int
}

// An outline is what is compared of a file. Its chunks are in the order of their hashes.
type outline struct {
	size   int
	chunks []chunk
}

// A comparer says how alike files are, and reads each once. After an error, or too much work,
// none are.
type comparer struct {
	objects  files.Objects
	seed     maphash.Seed
	outlines map[plumbing.Hash]outline
	work     int
	err      error
}

func newComparer(objects files.Objects) *comparer {
	return &comparer{objects: objects, seed: maphash.MakeSeed(), outlines: map[plumbing.Hash]outline{}}
}

func (c *comparer) isSpent() bool { return c.err != nil || c.work > maxWork }

// similarity is the share of the larger file's bytes that the other has too, in any order of lines.
func (c *comparer) similarity(before, after version) float64 {
	if c.work += pairWork; c.isSpent() || !before.isFile() || !after.isFile() {
		return 0
	}
	a, b := c.outlineOf(before.hash), c.outlineOf(after.hash)
	c.work += len(a.chunks) + len(b.chunks)
	shared := 0
	for x, y := a.chunks, b.chunks; len(x) > 0 && len(y) > 0; {
		switch {
		case x[0].hash < y[0].hash:
			x = x[1:]
		case x[0].hash > y[0].hash:
			y = y[1:]
		default:
			shared, x, y = shared+min(x[0].bytes, y[0].bytes), x[1:], y[1:]
		}
	}
	return float64(shared) / float64(max(a.size, b.size, 1))
}

func (c *comparer) outlineOf(file plumbing.Hash) outline {
	if known, isKnown := c.outlines[file]; isKnown {
		return known
	}
	content, err := c.objects.Blob(file)
	c.err, c.work = cmp.Or(c.err, err), c.work+len(content)
	o, sizes := outline{size: len(content)}, map[uint64]int{}
	if !bytes.ContainsRune(content, 0) {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	for line := range bytes.Lines(content) {
		for part := range slices.Chunk(line, maxChunk) {
			sizes[maphash.Bytes(c.seed, part)] += len(part)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(sizes)) {
		o.chunks = append(o.chunks, chunk{hash, sizes[hash]})
	}
	c.outlines[file], c.work = o, c.work+pairWork*len(o.chunks)
	return o
}
