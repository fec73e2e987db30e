package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

const (
	// maxInflation is how many times the limit of its size a pack may inflate to.
	maxInflation = 4
	// objectsPerFile leaves room for commits and older versions.
	objectsPerFile = 2
)

// Limits bound a repository. A field that is zero has its default.
type Limits struct {
	// Size is the most bytes in one download.
	Size int64
	// BlobSize is the most bytes in one object. go-git holds each in memory.
	BlobSize int64
	// Files is the most files and folders in a commit.
	Files int
}

// WithDefaults returns the limits that are in force.
func (l Limits) WithDefaults() Limits {
	return Limits{Size: cmp.Or(l.Size, 2<<30), BlobSize: cmp.Or(l.BlobSize, 128<<20), Files: cmp.Or(l.Files, 500_000)}
}

// Total is the limit of Size, with its flag.
func (l Limits) Total() limit.Size {
	return limit.Size{Most: l.WithDefaults().Size, Flag: "--max-repository-size"}
}

// packSummary is what a pack says of itself.
type packSummary struct {
	count uint32
	// bases are the objects that its deltas name by hash.
	bases []plumbing.Hash
}

// scan checks a pack against the limits, and holds none of its objects in memory.
func (l Limits) scan(pack io.Reader) (found packSummary, err error) {
	scanner := packfile.NewScanner(pack)
	if _, found.count, err = scanner.Header(); err != nil {
		return found, err
	}
	if int64(found.count/objectsPerFile) > int64(l.Files) {
		return found, limit.Errorf("--max-repository-files", "the download has %d Git objects, too many for %d files", found.count, l.Files)
	}
	var inflated int64
	for range found.count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return found, err
		}
		size, err := l.sizeOf(header, scanner)
		if err != nil {
			return found, err
		}
		if inflated += size; inflated/maxInflation > l.Size {
			return found, limit.Errorf(l.Total().Flag, "the download inflates to more than %d times %s", maxInflation, limit.Bytes(l.Size))
		}
		if header.Type == plumbing.REFDeltaObject {
			found.bases = append(found.bases, header.Reference)
		}
	}
	_, err = scanner.Checksum()
	return found, err
}

// sizeOf returns the size of the next object or, for a delta, of what it makes. go-git
// holds an object to the size that it declares.
func (l Limits) sizeOf(header *packfile.ObjectHeader, scanner *packfile.Scanner) (int64, error) {
	size := uint64(header.Length)
	if header.Type.IsDelta() && size <= uint64(l.BlobSize) {
		var start deltaStart
		if _, _, err := scanner.NextObject(&start); err != nil {
			return 0, err
		}
		made, err := start.targetSize()
		if err != nil {
			return 0, err
		}
		size = max(size, made)
	}
	if size > uint64(l.BlobSize) {
		return 0, limit.Size{Most: l.BlobSize, Flag: "--max-blob-size"}.Refuse("a file of the repository")
	}
	return int64(size), nil
}

// deltaStart keeps the first bytes of a delta: the sizes of its base and its target.
type deltaStart []byte

func (d *deltaStart) Write(data []byte) (int, error) {
	*d = append(*d, data[:min(len(data), 2*binary.MaxVarintLen64-len(*d))]...)
	return len(data), nil
}

func (d *deltaStart) targetSize() (uint64, error) {
	if _, skip := binary.Uvarint(*d); skip > 0 {
		if size, read := binary.Uvarint((*d)[skip:]); read > 0 {
			return size, nil
		}
	}
	return 0, errors.New("a delta does not give its size")
}
