package kustomize

import (
	"context"
	"io/fs"
	"reflect"
)

// Cache remembers the last build of one folder. The zero value is ready for use, and a copy
// is independent of the original. A Cache is not safe for concurrent use.
type Cache struct {
	dir  string
	opts Options
	last outcome
}

// Build is like the function [Build], but while dir, opts and the inputs stay
// the same it returns the same *Result, which callers must therefore not
// modify, or the same error. A cancellation, a failure to read files, one of a key
// service and a child process that gave no answer are never remembered. If the kustomization
// files only list resources, a new build renders only the files that changed.
func (c *Cache) Build(ctx context.Context, files fs.FS, dir string, opts Options) (*Result, error) {
	dir = cleanDir(dir)
	if dir == c.dir && reflect.DeepEqual(opts, c.opts) && c.last.inputs.Unchanged(files) {
		return c.last.result, c.last.err
	}
	opts = opts.clone()
	last := c.last
	if opts.Limits != c.opts.Limits {
		last = outcome{}
	}
	built := build(ctx, files, dir, opts, last)
	if built.repeatable {
		*c = Cache{dir: dir, opts: opts, last: built}
	}
	return built.result, built.err
}

// Inputs returns what the remembered build read, also if it failed.
func (c *Cache) Inputs() Inputs { return c.last.inputs }
