package record

import (
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
)

// discover lists by Flux's rule: every .yaml and .yml file at any depth, except
// that a subfolder with a kustomization file stands for all that it holds.
// Links are left out, as they are from a Flux artifact.
func discover(files fs.FS, dir string) ([]string, error) {
	var found []string
	var visit func(relative string) error
	visit = func(relative string) error {
		entries, err := fs.ReadDir(files, path.Join(dir, relative))
		if err != nil {
			return err
		}
		if relative != "." && slices.ContainsFunc(entries, isKustomization) {
			found = append(found, relative)
			return nil
		}
		for _, entry := range entries {
			name := path.Join(relative, entry.Name())
			if isManifest(entry) {
				found = append(found, name)
			} else if entry.IsDir() {
				if err := visit(name); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit(".")
	return found, err
}

func isKustomization(entry fs.DirEntry) bool {
	return entry.Type().IsRegular() && slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name())
}

func isManifest(entry fs.DirEntry) bool {
	extension := path.Ext(entry.Name())
	return entry.Type().IsRegular() && (extension == ".yaml" || extension == ".yml")
}
