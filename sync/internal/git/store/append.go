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
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/hash"
)

// A pack is a header that ends in the number of objects, then the objects, then
// a checksum. go-git's encoder can neither extend a pack nor write one without
// holding every object in memory.
const (
	packSignature  = "PACK\x00\x00\x00\x02"
	packHeaderSize = int64(len(packSignature) + 4)
)

// thicken appends to a thin pack the stored objects that its deltas are based
// on, so that it can be read alone.
func (s *Store) thicken(file *os.File) error {
	if s.Packs() == 0 {
		return nil
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	count, bases, err := deltaBases(io.NewSectionReader(file, 0, size))
	if err != nil {
		return fmt.Errorf("reading the pack: %w", err)
	}
	bases = slices.DeleteFunc(bases, func(base plumbing.Hash) bool { return !s.Has(base) })
	if len(bases) == 0 {
		return nil
	}
	return s.appendObjects(file, size-hash.Size, count, bases)
}

// deltaBases returns the number of objects in a pack, and those that its deltas
// name by hash.
func deltaBases(pack io.Reader) (count uint32, bases []plumbing.Hash, err error) {
	scanner := packfile.NewScanner(pack)
	if _, count, err = scanner.Header(); err != nil {
		return 0, nil, err
	}
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return 0, nil, err
		}
		if header.Type == plumbing.REFDeltaObject {
			bases = append(bases, header.Reference)
		}
	}
	if _, err := scanner.Checksum(); err != nil {
		return 0, nil, err
	}
	plumbing.HashesSort(bases)
	return count, slices.Compact(bases), nil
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
