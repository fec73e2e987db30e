package plan

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// changedFiles returns the files that differ between two states, also those that the source ignores.
func changedFiles(before, after fs.FS) []string {
	whole := func(files fs.FS) fs.FS {
		if git, ok := files.(gitFS); ok {
			return git.Whole()
		}
		return files
	}
	return changedIn(whole(before), whole(after), ".")
}

// changedIn takes what cannot be listed for absent, since the other state then differs.
func changedIn(before, after fs.FS, dir string) (changed []string) {
	files, folders := sets.New[string](), sets.New[string]()
	for _, state := range []fs.FS{before, after} {
		// Beneath a link to a folder lies nothing of its own.
		if info, err := fs.Lstat(state, dir); err != nil || !info.IsDir() {
			continue
		}
		links, _ := repofs.Links(state, dir)
		for _, link := range links {
			files.Insert(path.Join(dir, link))
		}
		entries, _ := fs.ReadDir(state, dir)
		for _, entry := range entries {
			if name := path.Join(dir, entry.Name()); entry.IsDir() {
				folders.Insert(name)
			} else {
				files.Insert(name)
			}
		}
	}
	for _, name := range sets.List(files.Union(folders)) {
		if isSame(before, after, name) {
			continue
		}
		if files.Has(name) {
			changed = append(changed, name)
		}
		if folders.Has(name) {
			changed = append(changed, changedIn(before, after, name)...)
		}
	}
	return changed
}

// isSame is false of a folder unless both states have hashes.
func isSame(before, after fs.FS, name string) bool {
	identify := func(files fs.FS) ([]byte, error) {
		if target, err := fs.ReadLink(files, name); err == nil {
			return []byte("link to " + target), nil
		}
		if hashed, ok := files.(kustomize.HashFS); ok {
			hash, err := hashed.Hash(name)
			return []byte(hash), err
		}
		return fs.ReadFile(files, name)
	}
	was, wasErr := identify(before)
	is, isErr := identify(after)
	return wasErr == nil && isErr == nil && bytes.Equal(was, is)
}

// isAboutTheRepository is true of its prose and its tools' settings, which an app reads only if
// it names them or their folder.
func isAboutTheRepository(name string) bool {
	return path.Ext(name) == ".md" || strings.HasPrefix(name, ".") && name != ".sourceignore"
}

var (
	// outwardPath finds a path that leaves its folder, also in text that is not valid YAML.
	outwardPath = regexp.MustCompile(`(?:[\w.-]+/)*\.\.(?:/[^\s"',\]}#\\]*)?`)
	// referringFile names the files in which such a path makes a build read more.
	referringFile = regexp.MustCompile(`^(kustomization\.ya?ml|Kustomization|Chart\.yaml)$`)
)

// A reach is all that a build might read, found without one: its folder, what the kustomization
// files in there point to, and the folders of the apps that are declared in there. It follows links.
type reach struct {
	files fs.FS
	kinds app.Kinds
	// isUnaffected, if set, may rule out an app of a source with another layout.
	isUnaffected func(*app.App) bool

	paths sets.Set[string]
	// isEverything is set if one of those apps has a source with another layout.
	isEverything bool
	// hasApps is set if any app is declared in there.
	hasApps bool
}

func (r *reach) has(name string) bool {
	for dir := name; dir != "."; dir = path.Dir(dir) {
		if r.paths.Has(dir) {
			return true
		}
	}
	// An ignore file decides what is seen in all folders beside it.
	ignored, isIgnoreFile := strings.CutSuffix(name, ".sourceignore")
	if isIgnoreFile && slices.ContainsFunc(r.paths.UnsortedList(), func(p string) bool { return strings.HasPrefix(p, ignored) }) {
		return true
	}
	return (r.isEverything || r.paths.Has(".")) && !isAboutTheRepository(name)
}

func (r *reach) addApp(a *app.App) {
	r.add(a.Folder())
	// The spec's components are paths too. What was decoded from JSON always encodes.
	var object struct {
		Spec json.RawMessage `json:"spec"`
	}
	if encoded, err := json.Marshal(a.Object); err == nil && json.Unmarshal(encoded, &object) == nil {
		r.addOutward(a.Folder(), object.Spec)
	}
}

func (r *reach) addOutward(dir string, text []byte) {
	for _, outward := range outwardPath.FindAll(text, -1) {
		r.add(path.Join(dir, string(outward)))
	}
}

func (r *reach) add(root string) {
	if !fs.ValidPath(root) || r.paths.Has(root) {
		return
	}
	r.paths.Insert(root)
	if found, _ := repofs.Resolve(r.files, root); len(found.Links) > 0 {
		r.paths.Insert(found.Links...)
		r.add(found.Path)
		return
	}
	// What is missing or unreadable leads no further.
	_ = fs.WalkDir(r.files, root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			r.addFile(name)
		} else if err == nil {
			r.addLinks(name)
		}
		return nil
	})
}

// addLinks adds what a folder's links lead to. A linked kustomization's paths start at the link.
func (r *reach) addLinks(dir string) {
	links, _ := repofs.Links(r.files, dir)
	for _, link := range links {
		r.add(path.Join(dir, link))
		r.addFile(path.Join(dir, link))
	}
}

func (r *reach) addFile(name string) {
	refers := referringFile.MatchString(path.Base(name))
	if !refers && !isYAML(name) {
		return
	}
	raw, _ := fs.ReadFile(r.files, name)
	if refers {
		r.addOutward(path.Dir(name), raw)
		return
	}
	for _, a := range appsIn(r.kinds, raw) {
		if r.hasApps = true; a.Source.IsGit() {
			r.addApp(a)
		} else if r.isUnaffected == nil || !r.isUnaffected(a) {
			r.isEverything = true
		}
	}
}

// isUnaffectedInArtifact is true of an app whose artifact has been generated with and without the
// change, and is the same in all that the app might read.
func (s *survey) isUnaffectedInArtifact(a *app.App) bool {
	was, is := s.base.artifacts.made[a.Source], s.merged.artifacts.made[a.Source]
	if was == nil || is == nil || was.Err != nil || is.Err != nil {
		return false
	}
	changed := changedFiles(was.Files, is.Files)
	return !slices.ContainsFunc([]fs.FS{was.Files, is.Files}, func(files fs.FS) bool {
		r := &reach{files: files, kinds: s.Kinds, paths: sets.New[string]()}
		r.addApp(a)
		return r.hasApps || slices.ContainsFunc(changed, r.has)
	})
}
