package inputs

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
)

// A listing is what a folder without a kustomization file holds.
type listing struct {
	// resources are relative to the folder.
	resources []string
	// skipped tells of the files that look as if they were meant to be resources.
	skipped []string
}

func (l listing) equal(other listing) bool {
	return slices.Equal(l.resources, other.resources) && slices.Equal(l.skipped, other.skipped)
}

// discover lists by Flux's rule: every .yaml and .yml file at any depth, except
// that a subfolder with a kustomization file stands for all that it holds.
// Other links than such a file are left out, as they are from a Flux artifact.
func discover(files fs.FS, dir string) (listing, error) {
	var found listing
	err := found.visit(files, dir, ".")
	slices.Sort(found.skipped)
	return found, err
}

func (l *listing) visit(files fs.FS, dir, relative string) error {
	folder := path.Join(dir, relative)
	entries, err := fs.ReadDir(files, folder)
	if err != nil {
		return err
	}
	links, err := repofs.Links(files, folder)
	if err != nil {
		return err
	}
	if relative != "." && (slices.ContainsFunc(entries, isKustomization) || slices.ContainsFunc(links, isKustomizationName)) {
		l.resources = append(l.resources, relative)
		return nil
	}
	for _, entry := range entries {
		switch name := path.Join(relative, entry.Name()); {
		case entry.IsDir():
			if err := l.visit(files, dir, name); err != nil {
				return err
			}
		case entry.Type() == fs.ModeSymlink:
		case isManifest(entry):
			l.resources = append(l.resources, name)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			l.skip(path.Join(dir, name), "its name does not end in .yaml or .yml; rename it")
		}
	}
	for _, name := range links {
		l.skip(path.Join(folder, name), "it is a symbolic link; name it in a kustomization.yaml")
	}
	return nil
}

func (l *listing) skip(name, cause string) {
	l.skipped = append(l.skipped, fmt.Sprintf("%s: skipped, because %s, or list it in .sourceignore", name, cause))
}

func isKustomization(entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && isKustomizationName(entry.Name())
}

func isKustomizationName(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

func isManifest(entry fs.DirEntry) bool {
	extension := path.Ext(entry.Name())
	return entry.Type().IsRegular() && (extension == ".yaml" || extension == ".yml")
}
