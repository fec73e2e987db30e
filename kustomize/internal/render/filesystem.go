package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

const (
	// mountPoint is where kustomize finds the repository. It is not "/", at
	// which a surplus ".." would go unnoticed.
	mountPoint = "/repository"
	// scratchDir is a folder beside the repository, for files of our own.
	scratchDir = "/scratch"
)

var errIsFolder = errors.New("is a folder")

func mounted(name string) string { return path.Join(mountPoint, name) }

// unmounted is the reverse of mounted. Other paths stay absolute, which no
// Repository serves.
func unmounted(name string) string {
	if rest, ok := strings.CutPrefix(name+"/", mountPoint+"/"); ok {
		return path.Join(".", rest)
	}
	return name
}

// filesystem shows kustomize a repository with some files replaced. The methods
// that write or list refuse: a build without plugins calls none of them.
type filesystem struct {
	repository Repository
	// replaced holds contents by mounted path, with links resolved.
	replaced map[string][]byte
}

func newFilesystem(repository Repository) *filesystem {
	return &filesystem{repository: repository, replaced: map[string][]byte{}}
}

func (f *filesystem) writeKustomization(name string, k types.Kustomization) error {
	data, err := json.Marshal(k)
	if err != nil {
		return fmt.Errorf("writing %s: %w", unmounted(name), err)
	}
	f.replaced[name] = data
	return nil
}

// showAsText has kustomize read text in place of a repository file's raw bytes.
func (f *filesystem) showAsText(name string, raw, text []byte) {
	// Kustomize copes with CRLF, and a generator plugin may embed this very file.
	if !bytes.Equal(text, bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n"))) {
		f.replaced[mounted(name)] = text
	}
}

func (f *filesystem) stat(name string) (inputs.Entry, error) {
	name = path.Clean(filepath.ToSlash(name))
	if _, ok := f.replaced[name]; ok {
		return inputs.Entry{Type: inputs.File, Path: name}, nil
	}
	if name == scratchDir {
		return inputs.Entry{Type: inputs.Folder, Path: name}, nil
	}
	entry, err := f.repository.Stat(unmounted(name))
	if err == nil && entry.Type != inputs.File && entry.Type != inputs.Folder {
		err = &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	entry.Path = mounted(entry.Path)
	return entry, err
}

func (f *filesystem) ReadFile(name string) ([]byte, error) {
	entry, err := f.stat(name)
	if err != nil {
		return nil, err
	}
	if data, ok := f.replaced[entry.Path]; ok {
		return data, nil
	}
	if entry.Type == inputs.Folder {
		return nil, errIsFolder
	}
	return f.repository.ReadFile(unmounted(entry.Path))
}

func (f *filesystem) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	entry, err := f.stat(name)
	if err != nil {
		return "", "", err
	}
	if entry.Type == inputs.Folder {
		return filesys.ConfirmedDir(entry.Path), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(entry.Path)), path.Base(entry.Path), nil
}

func (f *filesystem) Exists(name string) bool {
	_, err := f.stat(name)
	return err == nil
}

func (f *filesystem) IsDir(name string) bool {
	entry, err := f.stat(name)
	return err == nil && entry.Type == inputs.Folder
}

func (*filesystem) Open(string) (filesys.File, error)    { return nil, errors.ErrUnsupported }
func (*filesystem) ReadDir(string) ([]string, error)     { return nil, errors.ErrUnsupported }
func (*filesystem) Glob(string) ([]string, error)        { return nil, errors.ErrUnsupported }
func (*filesystem) Walk(string, filepath.WalkFunc) error { return errors.ErrUnsupported }
func (*filesystem) Create(string) (filesys.File, error)  { return nil, errors.ErrUnsupported }
func (*filesystem) WriteFile(string, []byte) error       { return errors.ErrUnsupported }
func (*filesystem) Mkdir(string) error                   { return errors.ErrUnsupported }
func (*filesystem) MkdirAll(string) error                { return errors.ErrUnsupported }
func (*filesystem) RemoveAll(string) error               { return errors.ErrUnsupported }
