package artifact

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// maxPath is the longest that Linux takes, so Flux could unpack no longer one.
const maxPath = 4096

// Limits bound an artifact, which is held in memory. A field that is zero has its default.
type Limits struct {
	// Size is the most bytes, packed and unpacked.
	Size int64
	// Files is the most files and folders.
	Files int
	// SizeFlag is the flag that sets Size, if that is not --max-artifact-size.
	SizeFlag string
}

// WithDefaults returns the limits that are in force.
func (l Limits) WithDefaults() Limits {
	return Limits{Size: cmp.Or(l.Size, 256<<20), Files: cmp.Or(l.Files, 200_000), SizeFlag: l.SizeFlag}
}

// SizeLimit is Size with its flag.
func (l Limits) SizeLimit() limit.Size {
	return limit.Size{Most: l.Size, Flag: cmp.Or(l.SizeFlag, "--max-artifact-size")}
}

// unpacker has files by their paths, and folders by theirs with a slash at the end.
type unpacker struct {
	Limits

	contents map[string][]byte
	// links has the target of each symbolic link.
	links map[string]string
	// unpackedBytes counts apart from the archive's bytes, of which a sparse file takes few.
	unpackedBytes int64
}

// unpack returns files and symbolic links. It follows none of those, so each entry stays at its own path.
func unpack(packed []byte, limits Limits) (contents map[string][]byte, links map[string]string, _ error) {
	inflated, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, nil, err
	}
	u := unpacker{Limits: limits, contents: map[string][]byte{}, links: map[string]string{}}
	bounded := &io.LimitedReader{R: inflated, N: limits.Size}
	for archive := tar.NewReader(bounded); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && bounded.N > 0 {
			return u.contents, u.links, nil
		}
		if err == nil {
			err = u.keep(header, archive)
		}
		if bounded.N == 0 {
			return nil, nil, limits.SizeLimit().Refuse("it")
		} else if err != nil {
			return nil, nil, err
		}
	}
}

func (u *unpacker) keep(header *tar.Header, from io.Reader) error {
	switch name := path.Clean(header.Name); {
	case len(name) > maxPath:
		return fmt.Errorf("a path has more than %d bytes", maxPath)
	case !fs.ValidPath(name):
		return fmt.Errorf("the path %q leads outside it", header.Name)
	case header.Size > u.Size-u.unpackedBytes:
		return u.SizeLimit().Refuse("it")
	case name == ".":
		return nil
	case header.Typeflag == tar.TypeDir:
		return u.addFolders(name)
	case header.Typeflag == tar.TypeReg:
		u.unpackedBytes += header.Size
		u.contents[name] = make([]byte, header.Size)
		if _, err := io.ReadFull(from, u.contents[name]); err != nil {
			return err
		}
		return u.addFolders(path.Dir(name))
	case header.Typeflag == tar.TypeSymlink:
		u.links[name] = header.Linkname
		return u.addFolders(path.Dir(name))
	case header.Typeflag == tar.TypeLink:
		// That is how tar stores a file for the second time.
		content, isKnown := u.contents[path.Clean(header.Linkname)]
		if !isKnown {
			return fmt.Errorf("%q is a hard link to no file before it", header.Name)
		}
		u.contents[name], u.unpackedBytes = content, u.unpackedBytes+int64(len(content))
		return u.addFolders(path.Dir(name))
	default:
		return nil
	}
}

// addFolders also counts those that the archive only implies.
func (u *unpacker) addFolders(name string) error {
	for ; name != "."; name = path.Dir(name) {
		if _, known := u.contents[name+"/"]; known {
			break
		}
		u.contents[name+"/"], u.unpackedBytes = nil, u.unpackedBytes+int64(len(name))
	}
	switch {
	case len(u.contents)+len(u.links) > u.Files:
		return limit.Errorf("--max-artifact-files", "it has more than %d files and folders", u.Files)
	case u.unpackedBytes > u.Size:
		return u.SizeLimit().Refuse("it")
	default:
		return nil
	}
}
