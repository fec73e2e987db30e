package artifact

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

// keptArtifacts is how many artifacts of a source stay, so that a download of the last but
// one can still begin.
const keptArtifacts = 2

// Suffix ends the path of a tarball.
const Suffix = ".tar.gz"

// A Storage keeps tarballs in a folder, and serves them.
type Storage struct {
	Dir string
	// URL is where others reach the storage, without a slash at the end.
	URL string
	// Limits bound a tarball before compression like a download, because a commit can
	// name one large file any number of times.
	Limits store.Limits
}

// Has reports whether an artifact is served as it says.
func (s *Storage) Has(a *meta.Artifact) bool {
	info, err := os.Stat(filepath.Join(s.Dir, a.Path))
	return err == nil && a.URL == s.URL+"/"+a.Path && a.Size != nil && *a.Size == info.Size()
}

// Put packs files at an artifact's path, and fills in its URL, digest and size. The
// same files always give the same bytes. It is for Flux's controllers, which expect no links.
func (s *Storage) Put(a *meta.Artifact, files fs.FS) error {
	return s.put(a, func(w io.Writer) error { return pack(w, files, s.Limits.Total(), withoutLinks) })
}

// PutArchive is Put for what is packed already.
func (s *Storage) PutArchive(a *meta.Artifact, archive *Archive) error {
	return s.put(a, archive.Write)
}

func (s *Storage) put(a *meta.Artifact, write func(io.Writer) error) error {
	name := filepath.Join(s.Dir, a.Path)
	sum, size, err := writeFile(filepath.Dir(name), write, func(digest.Digest) string { return filepath.Base(name) })
	if err != nil {
		return err
	}
	a.URL, a.Digest, a.Size = s.URL+"/"+a.Path, sum.String(), &size
	removeOld(name)
	return nil
}

// Clear removes the artifacts beneath a path.
func (s *Storage) Clear(dir string) error { return os.RemoveAll(filepath.Join(s.Dir, dir)) }

// ServeHTTP serves tarballs and no listings, so that one must know a commit or a digest to get one.
func (s *Storage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, files := strings.TrimPrefix(r.URL.Path, "/"), os.DirFS(s.Dir)
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() || !strings.HasSuffix(name, Suffix) {
		http.NotFound(w, r)
		return
	}
	http.ServeFileFS(w, r, files, name)
}

// removeOld removes the oldest files beside one. A failure only costs space.
func removeOld(newest string) {
	others, _ := filepath.Glob(filepath.Join(filepath.Dir(newest), "*"))
	others = slices.DeleteFunc(others, func(name string) bool { return name == newest })
	written := func(name string) (at time.Time) {
		if info, err := os.Stat(name); err == nil {
			at = info.ModTime()
		}
		return at
	}
	slices.SortFunc(others, func(a, b string) int { return written(b).Compare(written(a)) })
	for _, name := range others[min(keptArtifacts-1, len(others)):] {
		_ = os.Remove(name)
	}
}

// A linkWriter deals with the symbolic links of one folder.
type linkWriter func(archive *tar.Writer, files fs.FS, dir string) error

func withoutLinks(*tar.Writer, fs.FS, string) error { return nil }

func withLinks(archive *tar.Writer, files fs.FS, dir string) error {
	names, err := repofs.Links(files, dir)
	for i := 0; i < len(names) && err == nil; i++ {
		header := tar.Header{Typeflag: tar.TypeSymlink, Name: path.Join(dir, names[i]), Mode: 0o700}
		if header.Linkname, err = fs.ReadLink(files, header.Name); err == nil {
			err = archive.WriteHeader(&header)
		}
	}
	return err
}

// pack writes the modes that Flux does, and no owner or time.
func pack(w io.Writer, files fs.FS, size limit.Size, writeLinks linkWriter) error {
	deflater := gzip.NewWriter(w)
	bounded := &limit.Writer{To: deflater, Size: size, Subject: "the tarball"}
	archive := tar.NewWriter(bounded)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		if entry.IsDir() {
			return cmp.Or(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o750}), writeLinks(archive, files, name))
		}
		info, infoErr := entry.Info()
		content, readErr := fs.ReadFile(files, name)
		if err := errors.Join(infoErr, readErr); err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600 | int64(info.Mode()&0o100), Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = archive.Write(content)
		return err
	})
	err = errors.Join(err, archive.Close(), deflater.Close())
	return cmp.Or(bounded.Err(), err)
}
