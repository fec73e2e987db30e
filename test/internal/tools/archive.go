package tools

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
)

// extract returns one member of a .zip or .tar.gz archive called name.
func extract(name string, archive *bytes.Reader, member string) ([]byte, error) {
	if strings.HasSuffix(name, ".zip") {
		files, err := zip.NewReader(archive, archive.Size())
		if err != nil {
			return nil, err
		}
		return fs.ReadFile(files, member)
	}

	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, fs.ErrNotExist
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeReg && path.Clean(header.Name) == member:
			return io.ReadAll(files)
		}
	}
}
