package generator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

const (
	// maxCopied bounds the files of all artifacts together, since a pull request may write the generator.
	maxCopied = 200_000
	globMarks = "*?[]"
)

// Root is the file or the folder that has all that the step copies.
func (c Copy) Root() string {
	if i := strings.IndexAny(c.From, globMarks); i >= 0 {
		return path.Dir(c.From[:i])
	}
	return path.Clean(c.From)
}

// A Copier makes artifacts from one state of a source's files, and reads each file once.
type Copier struct {
	from     fs.FS
	contents map[string][]byte
	copied   int
}

// NewCopier returns a Copier of files.
func NewCopier(from fs.FS) *Copier { return &Copier{from: from, contents: map[string][]byte{}} }

// HasCopied reports whether a file went into an artifact.
func (c *Copier) HasCopied(name string) bool {
	_, isRead := c.contents[name]
	return isRead
}

// A layout has an artifact's files by path. A path that ends in a slash is a folder.
type layout map[string][]byte

// Make returns the files of an artifact that is a plain copy, or why its generator would fail.
func (c *Copier) Make(ctx context.Context, artifact Artifact) (*files.FS, error) {
	made := layout{}
	for _, step := range artifact.Copies {
		if err := c.copy(ctx, step, made); err != nil {
			return nil, fmt.Errorf("%s cannot be generated: copying %s to %s: %w", artifact.Source, step.From, step.To, err)
		}
	}
	builder := files.NewTreeBuilder()
	return files.NewReader(builder).WholeFS(builder.AddFiles(made)), nil
}

func (c *Copier) copy(ctx context.Context, step Copy, made layout) error {
	to, isInside := strings.CutPrefix(step.To, "@artifact/")
	if to = path.Clean(to); !isInside || !fs.ValidPath(to) {
		return errors.New("the destination must be within @artifact/")
	}
	if strings.ContainsAny(step.From, globMarks) {
		return c.copyMatches(ctx, step, to, made)
	}
	from := path.Clean(step.From)
	info, err := fs.Stat(c.from, from)
	if err != nil {
		return err
	}
	if _, isFolder := made[to+"/"]; info.IsDir() || isFolder || to == "." || strings.HasSuffix(step.To, "/") {
		to = path.Join(to, path.Base(from))
	}
	return c.copyTree(ctx, from, to, exclusion{step.Exclude, step.Root()}, made)
}

// copyMatches keeps the whole path of each match, unless the pattern is a folder and then /**.
func (c *Copier) copyMatches(ctx context.Context, step Copy, to string, made layout) error {
	matches, err := fs.Glob(c.from, step.From)
	if err != nil {
		return err
	}
	excluded := exclusion{step.Exclude, step.Root()}
	if matches = slices.DeleteFunc(matches, excluded.has); len(matches) == 0 {
		return errors.New("no file matches")
	}
	for _, match := range matches {
		kept := match
		if folder, isContent := strings.CutSuffix(step.From, "/**"); isContent {
			kept = strings.TrimPrefix(match, folder+"/")
		}
		if err := c.copyTree(ctx, match, path.Join(to, kept), excluded, made); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copier) copyTree(ctx context.Context, from, to string, excluded exclusion, made layout) error {
	return fs.WalkDir(c.from, from, func(name string, entry fs.DirEntry, err error) error {
		c.copied++
		switch {
		case err != nil, ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case c.copied > maxCopied:
			return fmt.Errorf("the artifacts have more than %d files", maxCopied)
		case entry.IsDir() && name != from && excluded.has(name):
			return fs.SkipDir
		case !entry.IsDir() && excluded.has(name):
			return nil
		}
		target := path.Join(to, relative(from, name))
		if entry.IsDir() {
			made.addFolder(target)
			return nil
		}
		if !c.HasCopied(name) {
			c.contents[name], err = fs.ReadFile(c.from, name)
		}
		made.addFolder(path.Dir(target))
		made[target] = c.contents[name]
		return err
	})
}

func (l layout) addFolder(name string) {
	for ; name != "."; name = path.Dir(name) {
		l[name+"/"] = nil
	}
}

// relative returns the path of a name within a folder, which is empty for the folder itself.
func relative(folder, name string) string {
	if name == folder {
		return ""
	}
	return strings.TrimPrefix(name, folder+"/")
}

// An exclusion's patterns apply to a whole path, to the part within root, and to the last element.
type exclusion struct {
	patterns []string
	root     string
}

func (e exclusion) has(name string) bool {
	return slices.ContainsFunc(e.patterns, func(pattern string) bool {
		matches := func(name string) bool { return name != "" && doublestar.MatchUnvalidated(pattern, name) }
		return matches(name) || matches(relative(e.root, name)) || !strings.Contains(pattern, "/") && matches(path.Base(name))
	})
}
