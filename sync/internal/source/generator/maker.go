package generator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// ErrNotMade is why an artifact has no files when no generator makes it.
var ErrNotMade = errors.New("no ArtifactGenerator makes it")

// A Maker makes single artifacts when they are asked for, with those that they are made from. It
// is for a state of the files that no controller has published.
type Maker struct {
	Catalog Catalog
	Copier  *Copier
	// Files returns those of a source that is not generated.
	Files func(snapshot.Source) (fs.FS, error)

	expansions map[types.NamespacedName]expansion
	results    map[snapshot.Source]*Result
}

type expansion struct {
	artifacts []Artifact
	err       error
}

// Make takes no notice of a generator's being disabled.
func (m *Maker) Make(ctx context.Context, source snapshot.Source) *Result {
	if m.results == nil {
		m.expansions, m.results = map[types.NamespacedName]expansion{}, map[snapshot.Source]*Result{}
	}
	if m.results[source] == nil {
		m.results[source] = m.makeAnew(ctx, source)
	}
	return m.results[source]
}

func (m *Maker) makeAnew(ctx context.Context, source snapshot.Source) *Result {
	inputs := func(from snapshot.Source) Input {
		if len(m.Catalog.Candidates(from)) == 0 {
			found, err := m.Files(from)
			return Input{Files: found, Err: err}
		}
		result := m.Make(ctx, from)
		return Input{result.Files, result, result.Err}
	}
	cause := ErrNotMade
	for _, g := range m.Catalog.Candidates(source) {
		e, isKnown := m.expansions[g.Key()]
		if !isKnown {
			if e.err = m.Catalog.CheckSources(g); e.err == nil {
				e.artifacts, e.err = g.Expand(inputs)
			}
			m.expansions[g.Key()] = e
		}
		if i := slices.IndexFunc(e.artifacts, func(a Artifact) bool { return a.Source == source }); i >= 0 {
			return m.Copier.Make(ctx, e.artifacts[i], inputs, nil)
		} else if e.err != nil && errors.Is(cause, ErrNotMade) {
			cause = fmt.Errorf("%s: %w", g, e.err)
		}
	}
	return Failure(source, cause)
}
