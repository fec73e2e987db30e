package artifact

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// An Archive is a tarball in memory, packed and unpacked. It never changes.
type Archive struct {
	Packed []byte
	Digest digest.Digest
	// Files each have the hash of their content, so a render that read no changed file stays
	// valid. It is nil for content that is no tarball.
	Files *files.FS
}

// Unpack reads a tarball.
func Unpack(packed []byte, limits Limits) (*Archive, error) {
	contents, links, err := unpack(packed, limits.WithDefaults())
	if err != nil {
		return nil, fmt.Errorf("unpacking it: %w", err)
	}
	builder := files.NewTreeBuilder()
	return &Archive{packed, digest.FromBytes(packed), files.NewReader(builder).WholeFS(builder.AddFilesAndLinks(contents, links))}, nil
}

// UnpackIfTarball is Unpack for content that may be anything. What gzip has not made gives no Files.
func UnpackIfTarball(content []byte, limits Limits) (*Archive, error) {
	if !bytes.HasPrefix(content, []byte("\x1f\x8b")) {
		return &Archive{Packed: content, Digest: digest.FromBytes(content)}, nil
	}
	return Unpack(content, limits)
}

// Pack makes a tarball, with the links. The same files always give the same bytes. The result's Files are read
// back from those, so that they are the same after a restart, and need no other store.
func Pack(tree fs.FS, limits Limits) (*Archive, error) {
	var packed bytes.Buffer
	if err := pack(&packed, tree, limits.WithDefaults().SizeLimit(), withLinks); err != nil {
		return nil, err
	}
	return Unpack(packed.Bytes(), limits)
}

// FromLayer makes the artifact of an OCI layer: a copy, or else the files that are not ignored.
func FromLayer(layer []byte, isCopy bool, ignore string, limits Limits) (*Archive, error) {
	if isCopy {
		return UnpackIfTarball(layer, limits)
	}
	whole, err := Unpack(layer, limits)
	if err != nil {
		return nil, err
	}
	selected, err := whole.Select(ignore)
	if err != nil {
		return nil, err
	}
	return Pack(selected, limits)
}

// Write writes the packed form.
func (a *Archive) Write(w io.Writer) error {
	_, err := w.Write(a.Packed)
	return err
}

// Select returns the files that the .sourceignore files and then some further patterns leave.
func (a *Archive) Select(ignore string) (*files.FS, error) { return a.Files.Ignoring(ignore) }
