// Package image assembles container images from local files, with no container
// engine and no registry. They are archives as `docker save` writes them.
package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// LockstepName is the image that `lockstep install` uses unless told another.
const LockstepName = "localhost/lockstep:latest"

// Lockstep writes an image that holds nothing but a static binary for Linux.
func Lockstep(file, reference, binary, arch string) error {
	root := files{}
	if err := root.copy("lockstep", binary); err != nil {
		return err
	}
	return write(file, reference, arch, root, v1.Config{Entrypoint: []string{"/lockstep"}, Cmd: []string{"run"}, User: "65532:65532"})
}

// files is a root file system, by path without the leading slash.
type files map[string]entry

// An entry is a file, or a symbolic link if it has a target.
type entry struct {
	content []byte
	target  string
}

func (f files) copy(to, from string) error {
	content, err := os.ReadFile(from)
	f[to] = entry{content: content}
	return err
}

// copyTree follows links, which may lead out of the tree.
func (f files) copyTree(to, from string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(file string, found fs.DirEntry, err error) error {
		if err != nil || found.IsDir() {
			return err
		}
		return f.copy(path.Join(to, file), filepath.Join(from, file))
	})
}

// archive has no times or owners, so equal files give an equal image.
func (f files) archive() ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, file := range slices.Sorted(maps.Keys(f)) {
		e := f[file]
		header := &tar.Header{Name: file, Mode: 0o755, Size: int64(len(e.content))}
		if e.target != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

func write(file, reference, arch string, root files, config v1.Config) error {
	tag, err := name.NewTag(reference)
	if err != nil {
		return fmt.Errorf("image name: %w", err)
	}
	content, err := root.archive()
	if err != nil {
		return err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, layerErr := tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	base, baseErr := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	if err := errors.Join(layerErr, baseErr); err != nil {
		return err
	}
	img, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(file, tag, img)
}
