package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// loadIgnores follows Flux, where one pattern in any .sourceignore turns off
// every default but that for Git's own files.
func (t *Tree) loadIgnores() (gitignore.Matcher, error) {
	var patterns []gitignore.Pattern
	err := fs.WalkDir(t.ReadLinkFS, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrPermission):
			return fs.SkipDir // If the build needs this folder, it will say so.
		case err != nil || !entry.IsDir():
			return err
		case entry.Name() == gitDir, t.Guessed && !related(name, t.Dir):
			return fs.SkipDir // A guessed root may hold a whole disk.
		}
		more, err := t.readPatterns(name)
		patterns = append(patterns, more...)
		return err
	})
	if len(patterns) == 0 {
		return sourceignore.NewDefaultMatcher(nil, nil), err
	}
	return sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...)), err
}

func (t *Tree) readPatterns(dir string) ([]gitignore.Pattern, error) {
	name := path.Join(dir, sourceignore.IgnoreFile)
	// As in Git, a link is no file of patterns.
	if info, err := t.ReadLinkFS.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	raw, err := fs.ReadFile(t.ReadLinkFS, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return sourceignore.ReadPatterns(strings.NewReader(strings.ReplaceAll(text, "\r", "\n")), segments(dir)), nil
}

// related is true if one path is, or lies within, the other.
func related(a, b string) bool {
	first, second := segments(a), segments(b)
	shared := min(len(first), len(second))
	return slices.Equal(first[:shared], second[:shared])
}

func segments(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}
