package generator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An Input is what a generator finds in one of its sources.
type Input struct {
	Files fs.FS
	// Result is set if the source is generated too.
	Result *Result
	// Err says why there are no files.
	Err error
}

// Inputs give one state of each source.
type Inputs func(snapshot.Source) Input

// A Result is an artifact's files, or why it cannot be generated. It never changes.
type Result struct {
	Files *files.FS
	Err   error
	// InputDigest changes with the artifact's steps and with what they copy, also if they fail.
	InputDigest string

	mounts []mount
	cost   cost
}

// Failure is the Result of an artifact for which there is nothing to copy.
func Failure(source snapshot.Source, cause error) *Result {
	return &Result{Err: fmt.Errorf("%s cannot be generated: %w", source, cause)}
}

// cost counts the paths that were looked at, and the bytes that were written.
type cost struct {
	paths int
	bytes int64
}

// A sourceFile has a hash too, since a generated source may be made anew.
type sourceFile struct {
	source     snapshot.Source
	name, hash string
}

// A Copier makes artifacts from one state of their sources. Its limits hold for all of them together.
type Copier struct {
	limits   artifact.Limits
	spent    cost
	contents map[sourceFile][]byte
	copied   map[string]bool
	made     map[string]*Result
}

// NewCopier returns a Copier that has made nothing.
func NewCopier(limits artifact.Limits) *Copier {
	return &Copier{limits: limits.WithDefaults(), contents: map[sourceFile][]byte{}, copied: map[string]bool{}, made: map[string]*Result{}}
}

// HasCopied reports whether a file at some path, of whichever source, went into an artifact.
func (c *Copier) HasCopied(name string) bool { return c.copied[name] }

// Make returns an earlier Copier's result, which may be nil, if that was made from the same. All
// inputs must have hashes for that.
func (c *Copier) Make(ctx context.Context, a Artifact, inputs Inputs, earlier *Result) *Result {
	digest := inputDigest(a, inputs)
	if made := c.made[digest]; made != nil {
		return made
	}
	result := &Result{InputDigest: digest, mounts: mountsOf(a, inputs)}
	before := c.spent
	var err error
	if earlier != nil && earlier.Err == nil && earlier.InputDigest == digest {
		result.Files, err = earlier.Files, c.spend(earlier.cost)
	} else {
		result.Files, err = c.copyAll(ctx, a, inputs)
	}
	if result.cost = (cost{c.spent.paths - before.paths, c.spent.bytes - before.bytes}); err != nil {
		result.Files, result.Err = nil, Failure(a.Source, err).Err
	}
	c.made[digest] = result
	return result
}

func (c *Copier) copyAll(ctx context.Context, a Artifact, inputs Inputs) (*files.FS, error) {
	made, links := staging{}, stagedLinks{}
	for _, step := range a.Copies {
		input := inputs(step.Source)
		if input.Err != nil {
			return nil, input.Err
		}
		if err := (copying{c, step, input.Files, made, links}).run(ctx); err != nil {
			return nil, fmt.Errorf("copying %s to %s: %w", cmp.Or(step.From, "."), step.To, err)
		}
	}
	for _, named := range []snapshot.Source{a.Revision, a.OriginRevision} {
		if named != (snapshot.Source{}) && inputs(named).Err != nil {
			return nil, inputs(named).Err
		}
	}
	made.addLinks(links)
	return made.finish(), nil
}

func (c *Copier) spend(more cost) error {
	switch c.spent = (cost{c.spent.paths + more.paths, c.spent.bytes + more.bytes}); {
	case c.spent.paths > c.limits.Files:
		return limit.Errorf("--max-artifact-files", "the artifacts together have more than %d files and folders", c.limits.Files)
	case c.spent.bytes > c.limits.Size:
		return c.limits.SizeLimit().Refuse("the content of all artifacts")
	default:
		return nil
	}
}

func inputDigest(a Artifact, inputs Inputs) string {
	sum := sha256.New()
	for _, named := range []snapshot.Source{a.Revision, a.OriginRevision} {
		if named != (snapshot.Source{}) {
			fmt.Fprintln(sum, inputs(named).Err)
		}
	}
	for _, step := range a.Copies {
		input := inputs(step.Source)
		fmt.Fprintf(sum, "%s %q %v\n", a.Source, step, input.Err)
		if input.Err == nil {
			fmt.Fprintln(sum, hashOf(input.Files, step.Root()))
		} else if input.Result != nil {
			fmt.Fprintln(sum, input.Result.InputDigest)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// hashOf is empty for a path that is missing, and for files without hashes.
func hashOf(in fs.FS, name string) (hash string) {
	if hashed, hasHashes := in.(kustomize.HashFS); hasHashes {
		hash, _ = hashed.Hash(name)
	}
	return hash
}

// read gives the same bytes to all artifacts that have a file.
func (c *Copier) read(source snapshot.Source, from fs.FS, name string) ([]byte, error) {
	key := sourceFile{source, name, hashOf(from, name)}
	if content, isRead := c.contents[key]; isRead {
		return content, nil
	}
	content, err := fs.ReadFile(from, name)
	if err == nil {
		c.contents[key], c.copied[name] = content, true
	}
	return content, err
}
