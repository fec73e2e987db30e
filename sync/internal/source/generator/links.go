package generator

import (
	"io/fs"
	"path"
	"strings"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
)

// A symbolic link in a copied folder stays a link, which can lead only to the artifact's own files.
// Flux copies none, so one never takes the place of a file or a folder, nor counts as a match.

// stagedLinks has each link's target by its path in the artifact.
type stagedLinks map[string]string

// copyLinks takes those of a folder's links whose names fit a pattern.
func (c copying) copyLinks(folder, pattern, to string) error {
	names, err := repofs.Links(c.from, folder)
	if err == nil {
		err = c.spend(cost{paths: len(names)})
	}
	for i := 0; i < len(names) && err == nil; i++ {
		from := path.Join(folder, names[i])
		if fits, _ := path.Match(pattern, names[i]); fits && !c.excludes(from) {
			c.links[path.Join(to, names[i])], err = fs.ReadLink(c.from, from)
		}
	}
	return err
}

// copyMatchingLinks is for the links that a step's pattern names, which no listing has.
func (c copying) copyMatchingLinks(to string) error {
	if folder, isContent := strings.CutSuffix(c.From, "/**"); isContent && folder == c.Root() {
		return c.copyLinks(folder, "*", to)
	}
	folders, err := fs.Glob(c.from, path.Dir(c.From))
	for i := 0; i < len(folders) && err == nil; i++ {
		if info, statErr := fs.Stat(c.from, folders[i]); statErr == nil && info.IsDir() {
			err = c.copyLinks(folders[i], path.Base(c.From), path.Join(to, folders[i]))
		}
	}
	return err
}

// addLinks comes after all steps.
func (s staging) addLinks(links stagedLinks) {
	for name, target := range links {
		if _, isTaken := s[name]; !isTaken && s.isFolder(path.Dir(name)) {
			s[name] = staged{content: []byte(target), isLink: true}
		}
	}
}
