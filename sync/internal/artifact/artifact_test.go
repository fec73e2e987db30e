package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsShelvedComesBackOnlyWithItsDigest(t *testing.T) {
	shelf := &Shelf{Dir: t.TempDir()}
	server := httptest.NewServer(shelf)
	defer server.Close()
	shelf.URL = server.URL
	put := func(name string) *meta.Artifact {
		a := &meta.Artifact{Path: "repo/" + name + Suffix, Metadata: map[string]string{originKey: "main@sha1:1"}}
		require.NoError(t, shelf.Put(a, fstest.MapFS{"app/a.yaml": {Data: []byte("content")}}))
		return a
	}
	first, second := put("1"), put("2")
	assert.Equal(t, first.Digest, second.Digest)

	snap, err := Download(t.Context(), first)
	require.NoError(t, err)
	content, err := fs.ReadFile(snap.Files, "app/a.yaml")
	require.NoError(t, err)
	assert.Equal(t, []string{"content", "main@sha1:1"}, []string{string(content), snap.OriginRevision})

	second.Digest = "sha256:" + strings.Repeat("0", 64)
	_, err = Download(t.Context(), second)
	assert.ErrorContains(t, err, "does not have the digest")
	second.URL = shelf.URL + "/repo/"
	_, err = Download(t.Context(), second)
	assert.ErrorContains(t, err, "404", "there are no listings")

	put("3")
	left, err := os.ReadDir(filepath.Join(shelf.Dir, "repo"))
	require.NoError(t, err)
	assert.Len(t, left, kept)
}

func TestAnArchiveCannotLeaveItsTreeOrFillTheMemory(t *testing.T) {
	archive := func(header tar.Header) []byte {
		var packed bytes.Buffer
		deflater := gzip.NewWriter(&packed)
		w := tar.NewWriter(deflater)
		require.NoError(t, w.WriteHeader(&header))
		_, err := w.Write(make([]byte, header.Size))
		require.NoError(t, errors.Join(err, w.Close(), deflater.Close()))
		return packed.Bytes()
	}
	for want, header := range map[string]tar.Header{"leads outside": {Name: "a/../../b"}, "more than 1 MiB": {Name: "a", Size: 2 << 20}} {
		_, err := unpack(archive(header), 1<<20)
		assert.ErrorContains(t, err, want)
	}
	contents, err := unpack(archive(tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/etc"}), 1<<20)
	assert.NoError(t, err)
	assert.Empty(t, contents)
}
