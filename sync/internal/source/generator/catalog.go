package generator

import (
	"cmp"
	"fmt"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A Catalog says which generator makes an artifact, and from what. It goes by specs alone, so it
// knows an artifact before that is made. The zero Catalog has no generators.
type Catalog struct {
	// In returns the generators of a namespace.
	In func(namespace string) []Generator
	// Existing, if set, returns an artifact's object, or nil.
	Existing func(types.NamespacedName) *sourcev1.ExternalArtifact
	// IsConfined is set if a generator may not use the sources of another namespace.
	IsConfined bool
}

// OwnerOf returns the name of the generator that has made an artifact's object. It is empty if
// something else has.
func OwnerOf(artifact *sourcev1.ExternalArtifact) string {
	if ref := artifact.Spec.SourceRef; ref != nil && ref.Kind == Kind.Kind {
		return ref.Name
	}
	return ""
}

// ownerOf is [OwnerOf] for an artifact that need not exist.
func (c Catalog) ownerOf(artifact snapshot.Source) (name string, isForeign bool) {
	if c.Existing == nil {
		return "", false
	}
	existing := c.Existing(artifact.NamespacedName)
	if existing == nil {
		return "", false
	}
	return OwnerOf(existing), OwnerOf(existing) == ""
}

// IsForeign reports whether an artifact exists, and is not a generator's.
func (c Catalog) IsForeign(artifact snapshot.Source) bool {
	_, isForeign := c.ownerOf(artifact)
	return isForeign
}

// Candidates returns the generators that may make a source. The first that does make it counts: the
// one that has it already, and then those that name it before those with a pathPattern.
func (c Catalog) Candidates(source snapshot.Source) (found []Generator) {
	if c.In == nil || !IsArtifact(source) {
		return nil
	}
	owner, isForeign := c.ownerOf(source)
	for _, g := range c.In(source.Namespace) {
		if !isForeign && g.MayMake(source.Name) && (g.Spec.PathPattern == "" || !slices.Contains(g.Sources(), source)) {
			found = append(found, g)
		}
	}
	rank := func(g Generator) int {
		return slices.Index([]bool{g.Name == owner, g.Spec.PathPattern == "", true}, true)
	}
	slices.SortFunc(found, func(a, b Generator) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name)) })
	return found
}

// Declaration returns how the first candidate makes an artifact. It may have placeholders.
func (c Catalog) Declaration(source snapshot.Source) (Artifact, bool) {
	candidates := c.Candidates(source)
	if len(candidates) == 0 {
		return Artifact{}, false
	}
	return candidates[0].describe(candidates[0].declaration(source.Name)), true
}

// CheckSources returns why a generator may not read its sources, or nil.
func (c Catalog) CheckSources(g Generator) error {
	visited := sets.New[snapshot.Source]()
	for _, source := range g.Sources() {
		if c.IsConfined && source.Namespace != g.Namespace {
			return &SpecError{generatorv1.AccessDeniedReason, fmt.Sprintf("cannot use %s: cross-namespace references are turned off", source)}
		} else if c.leadsTo(source, g, visited) {
			return invalid("its source %s is made from its own artifacts", source)
		}
	}
	return nil
}

func (c Catalog) leadsTo(source snapshot.Source, goal Generator, visited sets.Set[snapshot.Source]) bool {
	if visited.Has(source) {
		return false
	}
	visited.Insert(source)
	return slices.ContainsFunc(c.Candidates(source), func(g Generator) bool {
		return g.Key() == goal.Key() || slices.ContainsFunc(g.Sources(), func(next snapshot.Source) bool { return c.leadsTo(next, goal, visited) })
	})
}

// A Lineage is all that an artifact is made by and from. It is zero for one that no generator makes.
type Lineage struct {
	// Generators begin with the artifact's own.
	Generators []types.NamespacedName
	// Sources are those that are not generated themselves.
	Sources []snapshot.Source
	// Followed is the one of them whose commits the artifact's apps follow, or zero.
	Followed snapshot.Source
	// IsDisabled is set if one of the generators is, so that the artifact gets no commits.
	IsDisabled bool
}

// IsGenerated is false of the zero Lineage.
func (l Lineage) IsGenerated() bool { return len(l.Generators) > 0 }

// LineageOf follows an artifact back through any number of generators. Its apps follow the
// source that originRevision or revision names, or else the first GitRepository, or else the
// first OCIRepository. No other kind tells of commits.
func (c Catalog) LineageOf(artifact snapshot.Source) (l Lineage) {
	visited := sets.New[snapshot.Source]()
	var visit func(source snapshot.Source, isNamed bool)
	visit = func(source snapshot.Source, isNamed bool) {
		if source == (snapshot.Source{}) || visited.Has(source) || c.IsConfined && source.Namespace != artifact.Namespace {
			return
		}
		visited.Insert(source)
		candidates := c.Candidates(source)
		if len(candidates) == 0 {
			if l.Sources = append(l.Sources, source); isNamed && (source.IsGit() || isOCI(source)) {
				l.Followed = cmp.Or(l.Followed, source)
			}
			return
		}
		g := candidates[0]
		l.Generators, l.IsDisabled = append(l.Generators, g.Key()), l.IsDisabled || g.IsDisabled()
		a := g.describe(g.declaration(source.Name))
		visit(a.OriginRevision, isNamed)
		visit(a.Revision, isNamed)
		for _, step := range a.Copies {
			// A commit that misspells an alias must still be the app's.
			visit(cmp.Or(append([]snapshot.Source{step.Source}, g.Sources()...)...), false)
		}
		folders, _ := g.locate(g.Spec.PathPattern)
		visit(folders, false)
	}
	if visit(artifact, true); !l.IsGenerated() {
		return Lineage{}
	}
	for _, isOfKind := range []func(snapshot.Source) bool{snapshot.Source.IsGit, isOCI} {
		if i := slices.IndexFunc(l.Sources, isOfKind); i >= 0 {
			l.Followed = cmp.Or(l.Followed, l.Sources[i])
		}
	}
	return l
}

func isOCI(source snapshot.Source) bool { return source.Kind == sourcev1.OCIRepositoryKind }
