package files

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	gitPatterns     = sourceignore.VCSPatterns(nil)
	defaultPatterns = slices.Concat(gitPatterns, sourceignore.DefaultPatterns(nil))
)

// rules are the ignore patterns in force in one folder.
type rules struct {
	// layers run from the weakest to the strongest: the built-in patterns, each
	// .sourceignore from the root down, and the source's own.
	layers []layer
	// key identifies the layers. It is empty when there are only the defaults.
	key string
	// off is set if not even a .sourceignore counts.
	off bool
}

// A layer is patterns that apply to paths less their first depth elements.
type layer struct {
	depth    int
	patterns []gitignore.Pattern
}

// rootRules follows Flux, where one pattern of the user's, wherever it stands,
// turns off every default but Git's own files.
func (r *Reader) rootRules(root plumbing.Hash, ignore string) (rules, error) {
	own, err := parsePatterns([]byte(ignore))
	if err != nil {
		return rules{}, err
	}
	if len(own) == 0 {
		if customised, err := r.hasPatterns(root); err != nil || !customised {
			return rules{layers: []layer{{patterns: defaultPatterns}}}, err
		}
	}
	return rules{
		layers: []layer{{patterns: gitPatterns}, {patterns: own}},
		key:    fmt.Sprintf("%x", sha256.Sum256([]byte(ignore))),
	}, nil
}

func (r *Reader) hasPatterns(hash plumbing.Hash) (bool, error) {
	return r.customised.get(hash, func() (bool, error) {
		entries, err := r.tree(hash)
		if err != nil {
			return false, err
		}
		if _, patterns, err := r.ignoreFile(entries); err != nil || len(patterns) > 0 {
			return true, err
		}
		for _, entry := range entries {
			if entry.Mode != filemode.Dir {
				continue
			}
			if found, err := r.hasPatterns(entry.Hash); err != nil || found {
				return true, err
			}
		}
		return false, nil
	})
}

// ignoreFile returns the hash and the patterns of a folder's .sourceignore.
func (r *Reader) ignoreFile(entries tree) (plumbing.Hash, []gitignore.Pattern, error) {
	entry, found := entries.find(sourceignore.IgnoreFile)
	if !found || entry.Mode == filemode.Dir || entry.Mode == filemode.Symlink {
		return plumbing.ZeroHash, nil, nil
	}
	patterns, err := r.patterns.get(entry.Hash, func() ([]gitignore.Pattern, error) {
		content, err := r.objects.Blob(entry.Hash)
		if err != nil {
			return nil, err
		}
		return parsePatterns(content)
	})
	return entry.Hash, patterns, err
}

var lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Text gives UTF-8 with line feeds, however a file was saved. A byte-order mark would otherwise
// become part of the first line.
func Text(content []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return lineFeeds.Replace(text), err
}

func parsePatterns(content []byte) ([]gitignore.Pattern, error) {
	text, err := Text(content)
	if err != nil {
		return nil, fmt.Errorf("decoding ignore patterns: %w", err)
	}
	return sourceignore.ReadPatterns(strings.NewReader(text), nil), nil
}

// with adds the .sourceignore of a folder at depth.
func (r rules) with(file plumbing.Hash, depth int, patterns []gitignore.Pattern) rules {
	if len(patterns) == 0 || r.off {
		return r
	}
	return rules{
		layers: slices.Insert(slices.Clone(r.layers), len(r.layers)-1, layer{depth, patterns}),
		key:    fmt.Sprintf("%s %d:%s", r.key, depth, file),
	}
}

func (r rules) onlyDefaults() bool { return r.key == "" }

// exclude lets the last matching pattern decide.
func (r rules) exclude(path []string, isDir bool) bool {
	for _, layer := range slices.Backward(r.layers) {
		for _, pattern := range slices.Backward(layer.patterns) {
			if match := pattern.Match(path[layer.depth:], isDir); match != gitignore.NoMatch {
				return match == gitignore.Exclude
			}
		}
	}
	return false
}

type entryName struct {
	name  string
	isDir bool
}

// excludes judges an entry of a visible folder. The built-in patterns go by its name alone, and
// every app asks about each of its files at every commit, so their answers are remembered.
func (r *Reader) excludes(n node) bool {
	if n.rules.off || !n.rules.onlyDefaults() {
		return n.rules.exclude(n.path, n.isDir())
	}
	isExcluded, _ := r.byDefault.get(entryName{n.Name, n.isDir()}, func() (bool, error) { return n.rules.exclude(n.path, n.isDir()), nil })
	return isExcluded
}
