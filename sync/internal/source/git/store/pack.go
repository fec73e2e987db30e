package store

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const (
	packSuffix  = ".pack"
	indexSuffix = ".idx"
)

// A pack is an open pack file with its index. The garbage collector closes the
// file.
type pack struct {
	*packfile.Packfile
	// base is the path of both files, less the suffix.
	base string
	size int64
}

func openPack(base string, objects cache.Object) (*pack, error) {
	index, err := readIndex(base + indexSuffix)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(base + packSuffix)
	if err != nil {
		return nil, err
	}
	file, err := osfs.Default.Open(base + packSuffix)
	if err != nil {
		return nil, err
	}
	// Without a filesystem, go-git cannot reopen the file by its name.
	reader := packfile.NewPackfileWithCache(index, nil, file, objects, 0)
	if checksum, err := reader.ID(); err != nil || checksum != plumbing.Hash(index.PackfileChecksum) {
		return nil, errors.Join(errors.New("the pack does not match its index"), file.Close())
	}
	return &pack{Packfile: reader, base: base, size: info.Size()}, nil
}

func (p *pack) onDisk() bool {
	info, err := os.Stat(p.base + packSuffix)
	return err == nil && info.Size() == p.size
}

// removePack ignores failures: a leftover costs space, and the next Open either
// uses or removes it.
func removePack(base string) {
	_ = os.Remove(base + indexSuffix)
	_ = os.Remove(base + packSuffix)
}

func readIndex(path string) (*idxfile.MemoryIndex, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index := idxfile.NewMemoryIndex()
	return index, idxfile.NewDecoder(file).Decode(index)
}

// buildIndex checks and hashes every object of a pack.
func buildIndex(pack io.ReadSeeker) (*idxfile.MemoryIndex, error) {
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	var builder idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(pack), &builder)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	return builder.Index()
}

func writeIndex(path string, index *idxfile.MemoryIndex) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	_, err = idxfile.NewEncoder(buffer).Encode(index)
	return errors.Join(err, buffer.Flush(), file.Close())
}
