package files_test

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

// paths lists everything in a filesystem, folders with a trailing slash.
func paths(t *testing.T, fsys fs.FS) []string {
	t.Helper()
	var found []string
	require.NoError(t, fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			found = append(found, name+"/")
		default:
			found = append(found, name)
		}
		return err
	}))
	return found
}

func TestIgnoreRules(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		files  gittest.Files
		ignore string
		want   []string
	}{
		"defaults": {
			files: gittest.Files{".gitignore": "", ".github/ci.yaml": "", "a/.sops.yaml": "", "a/logo.png": "", "a/app.yaml": ""},
			want:  []string{"a/", "a/app.yaml"},
		},
		"a folder whose files are all ignored exists": {
			files: gittest.Files{"images/logo.png": ""},
			want:  []string{"images/"},
		},
		"one pattern in the spec leaves only Git's defaults": {
			files:  gittest.Files{".gitignore": "", "logo.png": "", "README.md": ""},
			ignore: "*.md",
			want:   []string{"logo.png"},
		},
		"so does one in a distant folder": {
			files: gittest.Files{"logo.png": "", "a/b/.sourceignore": "nothing"},
			want:  []string{"a/", "a/b/", "a/b/.sourceignore", "logo.png"},
		},
		"comments are no patterns": {
			files:  gittest.Files{"logo.png": "", ".sourceignore": "# none\n\n"},
			ignore: "# none",
			want:   []string{".sourceignore"},
		},
		"a file rules its own folder": {
			files: gittest.Files{"x": "", "a/x": "", "a/b/x": "", "a/.sourceignore": "/x\n.sourceignore"},
			want:  []string{"a/", "a/b/", "a/b/x", "x"},
		},
		"deeper files outrank higher ones, and the spec outranks all": {
			files:  gittest.Files{".sourceignore": "*.md\n.sourceignore", "a/.sourceignore": "!*.md", "1.md": "", "2.md": "", "a/3.md": "", "a/4.md": ""},
			ignore: "!2.md\n4.md",
			want:   []string{"2.md", "a/", "a/3.md"},
		},
		"inclusion beneath an excluded folder": {
			files:  gittest.Files{"docs/x": "", "src/x": "", "src/deploy/prod/x": ""},
			ignore: "/*\n!/src/deploy",
			want:   []string{"src/", "src/deploy/", "src/deploy/prod/", "src/deploy/prod/x"},
		},
		"inclusion by a file within an excluded folder": {
			files:  gittest.Files{".sourceignore": "a/", "a/.sourceignore": "!x", "a/x": "", "a/y": ""},
			ignore: ".sourceignore",
			want:   []string{"a/", "a/x"},
		},
		"CRLF and a byte-order mark": {
			files: gittest.Files{".sourceignore": "\ufeffa\r\nb/\r\n.sourceignore\r\n", "a": "", "b/x": "", "c": ""},
			want:  []string{"c"},
		},
		"a byte-order mark before a comment": {
			files: gittest.Files{".sourceignore": "\ufeff# none\r\n\r\n", "logo.png": ""},
			want:  []string{".sourceignore"},
		},
		"UTF-16": {
			files: gittest.Files{".sourceignore": "\xff\xfea\x00\r\x00\n\x00", "a": "", "b": ""},
			want:  []string{".sourceignore", "b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fsys := newFixture(t).commit(tc.files, tc.ignore)
			assert.Equal(t, tc.want, paths(t, fsys))
			require.NoError(t, fstest.TestFS(fsys, strings.TrimSuffix(tc.want[0], "/")))
			for name := range tc.files {
				_, err := fsys.ReadFile(name)
				assert.Equal(t, slices.Contains(tc.want, name), err == nil, name)
			}
		})
	}
}

func writeToDisk(t *testing.T, content gittest.Files) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// pathsInFluxArtifact filters a checkout on disk with Flux's library, in the way
// that source-controller calls it.
func pathsInFluxArtifact(t *testing.T, dir, ignore string) []string {
	t.Helper()
	patterns, err := sourceignore.LoadIgnorePatterns(dir, nil)
	require.NoError(t, err)
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(ignore), nil)...)
	matcher := sourceignore.NewDefaultMatcher(nil, nil)
	if len(patterns) > 0 {
		matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))
	}

	kept := map[string]bool{}
	for _, entry := range paths(t, os.DirFS(dir)) {
		name, isDir := strings.CutSuffix(entry, "/")
		if matcher.Match(strings.Split(name, "/"), isDir) {
			continue
		}
		kept[entry] = true
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			kept[parent+"/"] = true // Unpacking makes it.
		}
	}
	return slices.Collect(maps.Keys(kept))
}

func TestRandomRulesAgreeWithFlux(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	folder := func() string { return path.Join(pick("", "a", "b", ".github"), pick("", "a", "b"), pick("", "", "a")) }
	patterns := func(n int) string {
		var lines []string
		for range n {
			lines = append(lines, pick("", "", "!")+pick("", "", "/", "**/", "a/", "/a/**/")+pick("*", "a", "a/", "b", "b/*", "*.yaml", "x.*"))
		}
		return strings.Join(lines, "\n")
	}

	// One Reader serves every round, so a stale memory would show.
	f := newFixture(t)
	for range 15 {
		content := gittest.Files{}
		for range 12 {
			content[path.Join(folder(), pick("x.yaml", "y.yaml", "x.png", ".gitignore"))] = ""
		}
		for range random.IntN(3) {
			content[path.Join(folder(), ".sourceignore")] = patterns(random.IntN(3))
		}
		dir, root := writeToDisk(t, content), f.commitTree(content, "deleteall")
		for i := range 20 {
			ignore := patterns(i % 4)
			fsys, err := f.reader.FS(root, ignore)
			require.NoError(t, err)
			require.ElementsMatch(t, pathsInFluxArtifact(t, dir, ignore), paths(t, fsys), "files %q, ignore %q", content, ignore)
		}
	}
}
