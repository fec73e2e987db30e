package store

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"testing"

	"compress/zlib"
	"crypto/sha1"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/stretchr/testify/require"
)

// entry spells an object of a pack. A delta has a base.
func entry(kind plumbing.ObjectType, base, content []byte) []byte {
	size := uint64(len(content))
	out := bytes.NewBuffer(append(binary.AppendUvarint(nil, size>>4<<7|uint64(kind)<<4|size&0xf), base...))
	deflater := zlib.NewWriter(out)
	_, _ = deflater.Write(content) // A buffer takes all.
	_ = deflater.Close()
	return out.Bytes()
}

// FuzzThinPack checks that a pack is either refused without a trace, or can be read
// without its bases and holds nothing past the limit. The fuzzer could never guess a
// checksum, so it chooses a delta and the bytes that follow it.
func FuzzThinPack(f *testing.F) {
	base := bytes.Repeat([]byte("line\n"), 20)
	baseHash := plumbing.ComputeHash(plumbing.BlobObject, base)
	f.Add(packfile.DiffDelta(base, append(base, "more"...)), []byte{})
	f.Add(packfile.DiffDelta(base, bytes.Repeat(base, 3)), entry(plumbing.BlobObject, nil, []byte("other")))
	limits := Limits{BlobSize: 250}
	add := func(s *Store, entries ...[]byte) error {
		entries = slices.DeleteFunc(entries, func(e []byte) bool { return len(e) == 0 })
		pack := append(binary.BigEndian.AppendUint32([]byte(packSignature), uint32(len(entries))), bytes.Join(entries, nil)...)
		sum := sha1.Sum(pack)
		return s.Add(nil, limits, func(w io.Writer) error {
			_, err := w.Write(append(pack, sum[:]...))
			return err
		})
	}
	f.Fuzz(func(t *testing.T, delta, rest []byte) {
		s := New(t.TempDir())
		require.NoError(t, add(s, entry(plumbing.BlobObject, nil, base)))
		err := add(s, entry(plumbing.REFDeltaObject, baseHash[:], delta), rest)
		require.False(t, s.Damaged())
		removePack(s.packs[0].base)
		if err != nil {
			left, err := os.ReadDir(s.dir)
			require.NoError(t, err)
			require.Empty(t, left)
			return
		}
		want, err := packfile.PatchDelta(base, delta)
		if err != nil {
			return // go-git's two readers of deltas differ, and each object is checked when it is read.
		}
		require.LessOrEqual(t, int64(len(want)), limits.BlobSize)
		got, err := Open(s.dir).Blob(plumbing.ComputeHash(plumbing.BlobObject, want))
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}
