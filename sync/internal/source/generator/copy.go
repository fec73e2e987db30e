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
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
)

const (
	globMarks = "*?[]"
	// maxBranches bounds the ** and the commas in braces of one pattern. Each multiplies the time of a match.
	maxBranches = 16
)

// Root is the file or the folder that has all that the step copies.
func (c Copy) Root() string {
	if i := strings.IndexAny(c.From, globMarks+"{"); i >= 0 && (c.isGlob() || placeholder.MatchString(c.From)) {
		return path.Dir(c.From[:i])
	}
	return path.Clean(c.From)
}

func (c Copy) isGlob() bool { return strings.ContainsAny(c.From, globMarks) }

// destination is To as a path in the artifact.
func (c Copy) destination() (_ string, isInside bool) {
	to, isInside := strings.CutPrefix(c.To, "@artifact/")
	to = path.Join(".", to)
	return to, isInside && fs.ValidPath(to)
}

// excludes holds each pattern to the whole path, to the part within the step's root, and to the last element.
func (c Copy) excludes(name string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		matches := func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }
		within, isWithin := relative(c.Root(), name)
		return matches(name) || isWithin && within != "." && matches(within) || !strings.Contains(pattern, "/") && matches(path.Base(name))
	})
}

// relative returns the path of a name within a folder.
func relative(folder, name string) (_ string, isWithin bool) {
	switch folder {
	case name:
		return ".", true
	case ".":
		return name, true
	default:
		return strings.CutPrefix(name, folder+"/")
	}
}

// A copying is one step at work.
type copying struct {
	*Copier
	Copy
	from  fs.FS
	made  staging
	links stagedLinks
}

func (c copying) run(ctx context.Context) error {
	to, isInside := c.destination()
	if !isInside {
		return errors.New("the destination must be within @artifact/")
	}
	for _, pattern := range c.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q in exclude is no valid pattern", pattern)
		}
	}
	for _, pattern := range append([]string{c.From}, c.Exclude...) {
		if strings.Count(pattern, "**")+strings.Count(pattern, ",") > maxBranches {
			return fmt.Errorf("%q has more than %d of ** and commas", pattern, maxBranches)
		}
	}
	if c.isGlob() {
		return c.copyMatches(ctx, to)
	}
	return c.copyOne(ctx, path.Clean(c.From), to)
}

// copyOne does as cp does: a folder goes into the destination, and so does a file if that is a folder.
func (c copying) copyOne(ctx context.Context, from, to string) error {
	info, err := fs.Stat(c.from, from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("it does not exist in %s", c.Source)
	case err != nil:
		return err
	case !info.IsDir() && c.excludes(from):
		return nil
	case c.Strategy == generatorv1.ExtractStrategy && (info.IsDir() || !isTarball(from)):
		return errors.New("the strategy Extract needs a file that ends in .tar.gz or .tgz")
	case c.Strategy == generatorv1.ExtractStrategy:
		return c.extract(from, to)
	case info.IsDir(), c.made.isFolder(to), strings.HasSuffix(c.To, "/"):
		to = path.Join(to, path.Base(from))
	}
	return c.copyTree(ctx, from, to)
}

// copyMatches keeps the whole path of each match, unless the pattern is a folder and then /**.
func (c copying) copyMatches(ctx context.Context, to string) error {
	matches, err := c.glob()
	if err != nil {
		return err
	} else if len(matches) == 0 {
		return errors.New("no file matches")
	} else if err := c.spend(cost{paths: len(matches)}); err != nil {
		return err
	}
	if matches = slices.DeleteFunc(matches, func(name string) bool { return name == "." || ctx.Err() == nil && c.excludes(name) }); len(matches) == 0 {
		return errors.New("all that matches is excluded")
	}
	for _, match := range matches {
		kept := match
		if folder, isContent := strings.CutSuffix(c.From, "/**"); isContent {
			kept = strings.TrimPrefix(match, folder+"/")
		}
		if c.Strategy != generatorv1.ExtractStrategy {
			err = c.copyTree(ctx, match, path.Join(to, kept))
		} else if isTarball(match) {
			err = errors.Join(c.extract(match, to), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	if c.Strategy == generatorv1.ExtractStrategy {
		return nil
	}
	return c.copyMatchingLinks(to)
}

// glob lets ** stand for several folders only when it looks for tarballs, as Flux does.
func (c copying) glob() ([]string, error) {
	if c.Strategy == generatorv1.ExtractStrategy {
		return doublestar.Glob(c.from, c.From, doublestar.WithFailOnIOErrors())
	}
	return fs.Glob(c.from, c.From)
}

// copyTree copies a file, or a folder with all beneath it. As in Flux, files in a folder are never merged.
func (c copying) copyTree(ctx context.Context, from, to string) error {
	return fs.WalkDir(c.from, from, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && name != from {
			err = c.spend(cost{paths: 1})
		}
		within, _ := relative(from, name)
		switch isExcluded := name != from && c.excludes(name); {
		case err != nil, ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case isExcluded && entry.IsDir():
			return fs.SkipDir
		case isExcluded, entry.Type() == fs.ModeSymlink:
			return nil
		case entry.IsDir():
			return errors.Join(c.made.addFolder(path.Join(to, within)), c.copyLinks(name, "*", path.Join(to, within)))
		default:
			return c.copyFile(name, path.Join(to, within), name == from && c.Strategy == generatorv1.MergeStrategy)
		}
	})
}

func (c copying) copyFile(from, to string, merges bool) error {
	info, err := fs.Stat(c.from, from)
	if err == nil {
		err = c.spend(cost{bytes: info.Size()})
	}
	if err != nil {
		return err
	}
	next := staged{isExecutable: info.Mode()&0o111 != 0}
	if next.content, err = c.read(c.Source, c.from, from); err != nil {
		return err
	}
	if last, exists := c.made[to]; merges && exists && !last.isFolder {
		next.isExecutable = last.isExecutable
		if next.content, err = mergeYAML(yamlFile{to, last.content}, yamlFile{from, next.content}); err != nil {
			return err
		} else if err := c.spend(cost{bytes: int64(len(next.content))}); err != nil {
			return err
		}
	}
	return c.made.addFile(to, next)
}
