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
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

func TestWhatIsStoredComesBackOnlyWithItsDigest(t *testing.T) {
	storage := &Storage{Dir: t.TempDir()}
	server := httptest.NewServer(storage)
	defer server.Close()
	storage.URL = server.URL
	put := func(name string) *meta.Artifact {
		a := &meta.Artifact{Path: "repo/" + name + Suffix, Metadata: map[string]string{originKey: "main@sha1:1"}}
		require.NoError(t, storage.Put(a, fstest.MapFS{"app/a.yaml": {Data: []byte("content")}}))
		return a
	}
	first, second := put("1"), put("2")
	assert.Equal(t, first.Digest, second.Digest)

	snap, err := Download(t.Context(), first, Limits{})
	require.NoError(t, err)
	content, err := fs.ReadFile(snap.Files, "app/a.yaml")
	require.NoError(t, err)
	assert.Equal(t, []string{"content", "main@sha1:1"}, []string{string(content), snap.OriginRevision})

	second.Digest = "sha256:" + strings.Repeat("0", 64)
	_, err = Download(t.Context(), second, Limits{})
	assert.ErrorContains(t, err, "does not have the digest")
	second.URL = storage.URL + "/repo/"
	_, err = Download(t.Context(), second, Limits{})
	assert.ErrorContains(t, err, "404", "there are no listings")

	put("3")
	left, err := os.ReadDir(filepath.Join(storage.Dir, "repo"))
	require.NoError(t, err)
	assert.Len(t, left, keptArtifacts)
}

func gzipped(tb testing.TB, archive []byte) []byte {
	tb.Helper()
	var packed bytes.Buffer
	deflater := gzip.NewWriter(&packed)
	_, err := deflater.Write(archive)
	require.NoError(tb, errors.Join(err, deflater.Close()))
	return packed.Bytes()
}

func archive(tb testing.TB, headers ...tar.Header) []byte {
	tb.Helper()
	var written bytes.Buffer
	w := tar.NewWriter(&written)
	for _, header := range headers {
		require.NoError(tb, w.WriteHeader(&header))
		_, err := w.Write(make([]byte, header.Size))
		require.NoError(tb, err)
	}
	require.NoError(tb, w.Close())
	return written.Bytes()
}

// sparse returns an archive of files that are all hole. Go writes no such records,
// so they get their names afterwards.
func sparse(tb testing.TB, size string, names ...string) []byte {
	tb.Helper()
	var headers []tar.Header
	for _, name := range names {
		headers = append(headers, tar.Header{Name: name, PAXRecords: map[string]string{
			"GNU.spArse.size": size, "GNU.spArse.numblocks": "1", "GNU.spArse.map": "0,0",
		}})
	}
	return bytes.ReplaceAll(archive(tb, headers...), []byte("spArse"), []byte("sparse"))
}

var small = Limits{Size: 1 << 20, Files: 4}

func TestAnArchiveCannotLeaveItsTreeOrFillTheMemory(t *testing.T) {
	const size, count = "more than 1Mi; the limit is set by --max-artifact-size", "more than 4 files and folders; the limit is set by --max-artifact-files"
	link := tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/etc"}
	for name, test := range map[string]struct {
		archive []byte
		want    string
	}{
		"way up":          {archive(t, tar.Header{Name: "a/../../b"}), "leads outside"},
		"absolute path":   {archive(t, tar.Header{Name: "/b"}), "leads outside"},
		"large file":      {archive(t, tar.Header{Name: "a", Size: 2 << 20}), size},
		"sparse files":    {sparse(t, "600000", "a", "b"), size},
		"endless headers": {archive(t, slices.Repeat([]tar.Header{link}, 3000)...), size},
		"many files":      {archive(t, []tar.Header{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}, {Name: "e"}}...), count},
		"implied folders": {archive(t, tar.Header{Name: "a/b/c/d/e"}), count},
		"long path":       {archive(t, tar.Header{Name: strings.Repeat("a/", 3000) + "a"}), "more than 4096 bytes"},
	} {
		_, _, err := unpack(gzipped(t, test.archive), small)
		assert.ErrorContains(t, err, test.want, name)
	}
}

func TestAnArchivesLinksAreKeptAndStayInside(t *testing.T) {
	whole, err := Unpack(gzipped(t, archive(t,
		tar.Header{Name: "shared/a", Size: 3},
		tar.Header{Name: "app/hard", Typeflag: tar.TypeLink, Linkname: "./shared/a"},
		tar.Header{Name: "app/soft", Typeflag: tar.TypeSymlink, Linkname: "../shared"},
		tar.Header{Name: "app/out", Typeflag: tar.TypeSymlink, Linkname: "../../shared"},
	)), Limits{})
	require.NoError(t, err)
	selected, err := whole.Select("")
	require.NoError(t, err)
	repacked, err := Pack(selected, Limits{})
	require.NoError(t, err)

	for _, name := range []string{"app/hard", "app/soft/a"} {
		content, err := repacked.Files.ReadFile(name)
		require.NoError(t, err)
		assert.Len(t, content, 3)
	}
	_, err = repacked.Files.ReadFile("app/out/a")
	assert.ErrorContains(t, err, `app/out is a symbolic link to "../../shared", which is outside the repository`)
}

func TestTarballsAreBoundedOnBothSides(t *testing.T) {
	storage := &Storage{Dir: t.TempDir(), Limits: store.Limits{Size: 4096}}
	server := httptest.NewServer(storage)
	defer server.Close()
	storage.URL = server.URL
	a := &meta.Artifact{Path: "a" + Suffix}

	require.EqualError(t, storage.Put(a, fstest.MapFS{"a": {Data: make([]byte, 4096)}}), "the tarball has more than 4Ki; the limit is set by --max-repository-size")
	require.NoError(t, storage.Put(a, fstest.MapFS{"a": {}}))
	_, err := Download(t.Context(), a, Limits{Size: 16})
	assert.EqualError(t, err, "it has more than 16; the limit is set by --max-artifact-size")
}

// FuzzUnpack checks that what is unpacked keeps to the limits, and makes a sound
// filesystem that comes back the same from a tarball of its own.
func FuzzUnpack(f *testing.F) {
	f.Add(archive(f, tar.Header{Name: "./a/", Typeflag: tar.TypeDir}, tar.Header{Name: "a/b", Size: 3}))
	f.Add(archive(f, tar.Header{Name: "a"}, tar.Header{Name: "a/é", Format: tar.FormatPAX}))
	f.Add(sparse(f, "400000", "a", "b"))
	treeOf := func(contents map[string][]byte) *files.FS {
		builder := files.NewTreeBuilder()
		return files.NewReader(builder).WholeFS(builder.AddFiles(contents))
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		contents, _, err := unpack(gzipped(t, archive), small)
		if err != nil {
			return
		}
		total := 0
		for name, content := range contents {
			require.True(t, fs.ValidPath(strings.TrimSuffix(name, "/")), name)
			total += len(content)
		}
		require.LessOrEqual(t, int64(total), small.Size)
		require.LessOrEqual(t, len(contents), small.Files)

		var packed bytes.Buffer
		require.NoError(t, pack(&packed, treeOf(contents), store.Limits{}.Total(), withoutLinks))
		again, _, err := unpack(packed.Bytes(), Limits{}.WithDefaults())
		require.NoError(t, err)
		require.Equal(t, treeOf(contents).Digest(), treeOf(again).Digest())
	})
}
