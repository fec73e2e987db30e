package generator

import (
	"fmt"
	"path"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// neverPacked matches what Flux leaves out of every generated artifact, such as images and tarballs.
var neverPacked = sourceignore.NewDefaultMatcher(nil, nil)

// A staging has an artifact's files and folders so far, by path.
type staging map[string]staged

type staged struct {
	content                        []byte
	isFolder, isExecutable, isLink bool
}

func (s staging) isFolder(name string) bool { return name == "." || s[name].isFolder }

func (s staging) addFolder(name string) error {
	for ; !s.isFolder(name); name = path.Dir(name) {
		if _, isFile := s[name]; isFile {
			return fmt.Errorf("%s is a file in the artifact, and cannot be a folder too", name)
		}
		s[name] = staged{isFolder: true}
	}
	return nil
}

func (s staging) addFile(name string, file staged) error {
	if s.isFolder(name) {
		return fmt.Errorf("%s is a folder in the artifact, and cannot be a file too", name)
	}
	s[name] = file
	return s.addFolder(path.Dir(name))
}

// finish gives each file the hash that Git would, so that a render stays valid from one artifact to the next.
func (s staging) finish() *files.FS {
	children := map[string][]string{}
	for name, entry := range s {
		if !neverPacked.Match(strings.Split(name, "/"), entry.isFolder) {
			children[path.Dir(name)] = append(children[path.Dir(name)], name)
		}
	}
	builder := files.NewTreeBuilder()
	var addFolder func(string) plumbing.Hash
	addFolder = func(folder string) plumbing.Hash {
		entries := make([]object.TreeEntry, len(children[folder]))
		for i, name := range children[folder] {
			switch entries[i].Name = path.Base(name); {
			case s[name].isFolder:
				entries[i].Mode, entries[i].Hash = filemode.Dir, addFolder(name)
			case s[name].isLink:
				entries[i].Mode, entries[i].Hash = filemode.Symlink, builder.AddFile(s[name].content)
			case s[name].isExecutable:
				entries[i].Mode, entries[i].Hash = filemode.Executable, builder.AddFile(s[name].content)
			default:
				entries[i].Mode, entries[i].Hash = filemode.Regular, builder.AddFile(s[name].content)
			}
		}
		return builder.AddFolder(entries)
	}
	root := addFolder(".")
	return files.NewReader(builder).WholeFS(root)
}
