package generator

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// maxMounts ends the growth of a chain of artifacts that each copy the last many times.
const maxMounts = 10_000

// A mount says that a file or a folder of a source may be at a path of an artifact, whole or in part.
type mount struct {
	source   snapshot.Source
	from, to string
	// merges is set if its files may have another content there.
	merges bool
}

// mountsOf goes by the steps alone, so it serves for an artifact that fails too.
func mountsOf(a Artifact, inputs Inputs) (mounts []mount) {
	for _, step := range a.Copies {
		inner := inputs(step.Source).Result
		for _, outer := range step.mounts() {
			if inner == nil {
				mounts = append(mounts, outer)
			} else if len(mounts) < maxMounts {
				mounts = append(mounts, outer.through(inner.mounts)...)
			}
		}
	}
	return mounts
}

func (c Copy) mounts() []mount {
	to, _ := c.destination()
	at := func(to string) mount { return mount{c.Source, c.Root(), to, c.Strategy == generatorv1.MergeStrategy} }
	switch {
	case c.Strategy == generatorv1.ExtractStrategy:
		return nil
	case c.From == c.Root()+"/**":
		return []mount{at(to)}
	case c.isGlob():
		return []mount{at(path.Join(to, c.Root()))}
	case strings.HasSuffix(c.To, "/"), strings.HasSuffix(c.From, "/"):
		return []mount{at(path.Join(to, path.Base(c.Root())))}
	default:
		return []mount{at(path.Join(to, path.Base(c.Root()))), at(to)}
	}
}

// through follows a mount of a generated source back to the sources of that.
func (m mount) through(inner []mount) (mounts []mount) {
	for _, i := range inner {
		if rest, isWithin := relative(i.to, m.from); isWithin {
			mounts = append(mounts, mount{i.source, path.Join(i.from, rest), m.to, i.merges || m.merges})
		} else if rest, isWithin := relative(m.from, i.to); isWithin {
			mounts = append(mounts, mount{i.source, i.from, path.Join(m.to, rest), i.merges || m.merges})
		}
	}
	return mounts
}

// A View translates between the paths of an artifact and those of one source that it is made from.
// The zero View is that of a source itself.
type View struct {
	Result *Result
	Source snapshot.Source
	// Files are the source's.
	Files fs.FS
}

// Origin returns the source's file that one of the artifact's is a copy of, or "".
func (v View) Origin(name string) string {
	if v.Result == nil {
		return name
	}
	for _, m := range slices.Backward(v.Result.mounts) {
		if rest, isWithin := relative(m.to, name); isWithin && v.isCopy(m, rest) {
			return path.Join(m.from, rest)
		}
	}
	return ""
}

// Folders returns the paths of the source that may end up in a folder of the artifact.
func (v View) Folders(folder string) (folders []string) {
	if v.Result == nil {
		return []string{folder}
	}
	for _, m := range (mount{from: folder}).through(v.Result.mounts) {
		if m.source == v.Source && !slices.Contains(folders, m.from) {
			folders = append(folders, m.from)
		}
	}
	return folders
}

// Reads tells which files a render has read.
type Reads interface{ Read(name string) bool }

// Translate returns what a render of the artifact has read of the source.
func (v View) Translate(reads Reads) Reads {
	if v.Result == nil {
		return reads
	}
	return translatedReads{v, reads}
}

type translatedReads struct {
	View
	reads Reads
}

func (t translatedReads) Read(name string) bool {
	return slices.ContainsFunc(t.Result.mounts, func(m mount) bool {
		rest, isWithin := relative(m.from, name)
		return isWithin && t.reads.Read(path.Join(m.to, rest)) && t.isCopy(m, rest)
	})
}

// isCopy is false of a path in a mount that was excluded, or that a later step has overwritten.
func (v View) isCopy(m mount, within string) bool {
	if m.source != v.Source || v.Result.Files == nil {
		return false
	}
	original, err := fs.ReadFile(v.Files, path.Join(m.from, within))
	copied, copyErr := v.Result.Files.ReadFile(path.Join(m.to, within))
	isMerged := m.merges || slices.ContainsFunc(v.Result.mounts, func(other mount) bool { return other.merges && other.to == path.Join(m.to, within) })
	return err == nil && copyErr == nil && (isMerged || bytes.Equal(original, copied))
}
