package store

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/hash"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// A pack is a header that ends in the number of objects, then the objects, then
// a checksum. go-git's encoder can neither extend a pack nor write one without
// holding every object in memory.
const (
	packSignature  = "PACK\x00\x00\x00\x02"
	packHeaderSize = int64(len(packSignature) + 4)
)

// fixThin appends to a thin pack the stored objects that its deltas are based on, so that it
// can be read alone, as `git index-pack --fix-thin` does.
func (s *Store) fixThin(file *os.File, limits Limits) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	found, err := limits.scan(io.NewSectionReader(file, 0, size))
	if errors.Is(err, limit.ErrExceeded) {
		return err
	} else if err != nil {
		return fmt.Errorf("reading the pack: %w", err)
	}
	plumbing.HashesSort(found.bases)
	bases := slices.DeleteFunc(slices.Compact(found.bases), func(base plumbing.Hash) bool { return !s.Has(base) })
	if len(bases) == 0 {
		return nil
	}
	return s.appendObjects(file, size-hash.Size, found.count, bases)
}

// appendObjects continues a pack whose first count objects end at offset end,
// and gives it a new header and checksum.
func (s *Store) appendObjects(file *os.File, end int64, count uint32, objects []plumbing.Hash) error {
	total := uint64(count) + uint64(len(objects))
	if total > math.MaxUint32 {
		return errors.New("too many objects for one pack")
	}
	if _, err := file.WriteAt(binary.BigEndian.AppendUint32([]byte(packSignature), uint32(total)), 0); err != nil {
		return err
	}
	checksum := hash.New(hash.CryptoType)
	if _, err := io.Copy(checksum, io.NewSectionReader(file, 0, end)); err != nil {
		return err
	}

	tail := bufio.NewWriter(io.NewOffsetWriter(file, end))
	summed := io.MultiWriter(tail, checksum)
	deflater, err := zlib.NewWriterLevel(summed, zlib.BestSpeed)
	if err != nil {
		return err
	}
	for _, name := range objects {
		object, err := s.object(name)
		if err != nil {
			return err
		}
		if err := writeObject(summed, deflater, object); err != nil {
			return err
		}
	}
	_, err = tail.Write(checksum.Sum(nil))
	return errors.Join(err, tail.Flush())
}

func writeObject(w io.Writer, deflater *zlib.Writer, object plumbing.EncodedObject) error {
	// The header is a varint of the size, with the type spliced in at bit 4.
	size := uint64(object.Size())
	if _, err := w.Write(binary.AppendUvarint(nil, size>>4<<7|uint64(object.Type())<<4|size&0xf)); err != nil {
		return err
	}
	content, err := object.Reader()
	if err != nil {
		return err
	}
	defer content.Close()
	deflater.Reset(w)
	_, err = io.Copy(deflater, content)
	return errors.Join(err, deflater.Close())
}
