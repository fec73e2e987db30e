// Package generator makes the files of the ExternalArtifacts that Flux's ArtifactGenerators
// describe. The controller, plans and diffs all use it.
package generator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Kind is that of a generator.
var Kind = generatorv1.GroupVersion.WithKind(generatorv1.ArtifactGeneratorKind)

// A Generator is one version of an ArtifactGenerator. Nobody edits it.
type Generator struct{ *generatorv1.ArtifactGenerator }

// An Artifact is how a generator makes one ExternalArtifact.
type Artifact struct {
	Source snapshot.Source
	Copies []Copy
	// Revision and OriginRevision are the sources that lend it theirs, or zero.
	Revision, OriginRevision snapshot.Source
	// Labels are what a pathPattern has captured.
	Labels map[string]string
}

// A Copy is one step of that.
type Copy struct {
	// Source has the files. From is a path or a pattern there, and To a path in the artifact.
	Source   snapshot.Source
	From, To string
	Exclude  []string
	Strategy string
}

// Read returns the generator that a manifest declares. It reports false for another kind of
// object, and for one that does not fit its type.
func Read(obj *unstructured.Unstructured) (Generator, bool) {
	g := Generator{&generatorv1.ArtifactGenerator{}}
	return g, obj.GroupVersionKind().GroupKind() == Kind.GroupKind() && runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, g.ArtifactGenerator) == nil
}

// Parse returns the artifacts that a manifest declares, with their placeholders if it has a pathPattern.
func Parse(obj *unstructured.Unstructured) []Artifact {
	if g, isGenerator := Read(obj); isGenerator {
		return g.declared()
	}
	return nil
}

// IsArtifact reports whether a source is of the kind that generators make.
func IsArtifact(source snapshot.Source) bool { return source.Kind == sourcev1.ExternalArtifactKind }

// Key names the generator.
func (g Generator) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: g.Namespace, Name: g.Name}
}

// String gives Kind/namespace/name.
func (g Generator) String() string { return Kind.Kind + "/" + g.Key().String() }

// Sources are all that it names, in their order.
func (g Generator) Sources() []snapshot.Source {
	sources := make([]snapshot.Source, len(g.Spec.Sources))
	for i, ref := range g.Spec.Sources {
		sources[i] = g.resolve(ref)
	}
	return sources
}

// ArtifactNamed is the source that apps name to get one of its artifacts.
func (g Generator) ArtifactNamed(name string) snapshot.Source {
	return snapshot.Source{Kind: sourcev1.ExternalArtifactKind, NamespacedName: types.NamespacedName{Namespace: g.Namespace, Name: name}}
}

func (g Generator) resolve(ref generatorv1.SourceReference) snapshot.Source {
	return snapshot.Source{Kind: ref.Kind, NamespacedName: types.NamespacedName{Namespace: cmp.Or(ref.Namespace, g.Namespace), Name: ref.Name}}
}

// locate splits @alias/path. The source is zero for an alias that the generator lacks.
func (g Generator) locate(text string) (_ snapshot.Source, path string) {
	alias, path, _ := strings.Cut(strings.TrimPrefix(text, "@"), "/")
	if i := slices.IndexFunc(g.Spec.Sources, func(ref generatorv1.SourceReference) bool { return ref.Alias == alias }); i >= 0 {
		return g.resolve(g.Spec.Sources[i]), path
	}
	return snapshot.Source{}, path
}

func (g Generator) declared() []Artifact {
	artifacts := make([]Artifact, len(g.Spec.OutputArtifacts))
	for i := range artifacts {
		artifacts[i] = g.describe(&g.Spec.OutputArtifacts[i])
	}
	return artifacts
}

func (g Generator) describe(spec *generatorv1.OutputArtifact) Artifact {
	a := Artifact{Source: g.ArtifactNamed(spec.Name)}
	a.Revision, _ = g.locate(spec.Revision)
	a.OriginRevision, _ = g.locate(spec.OriginRevision)
	for _, step := range spec.Copy {
		source, from := g.locate(step.From)
		a.Copies = append(a.Copies, Copy{source, from, step.To, step.Exclude, step.Strategy})
	}
	return a
}

// A SpecError is a fault that only a new spec can mend.
type SpecError struct {
	// Reason is for the generator's conditions.
	Reason, Message string
}

func (e *SpecError) Error() string { return e.Message }

func invalid(format string, args ...any) error {
	return &SpecError{generatorv1.ValidationFailedReason, fmt.Sprintf(format, args...)}
}

// validate checks what the schema cannot.
func (g Generator) validate() error {
	aliases, names := sets.New[string](), sets.New[string]()
	for i, ref := range g.Spec.Sources {
		if aliases.Has(ref.Alias) {
			return invalid("spec.sources[%d]: the alias %q is used twice", i, ref.Alias)
		}
		aliases.Insert(ref.Alias)
	}
	isUnknown := func(text string) bool {
		alias, _, _ := strings.Cut(strings.TrimPrefix(text, "@"), "/")
		return !aliases.Has(alias)
	}
	if g.Spec.PathPattern != "" && isUnknown(g.Spec.PathPattern) {
		return invalid("spec.pathPattern: %q names no alias of spec.sources", g.Spec.PathPattern)
	}
	for i, spec := range g.Spec.OutputArtifacts {
		if names.Has(spec.Name) {
			return invalid("spec.artifacts[%d]: the name %q is used twice", i, spec.Name)
		}
		if names.Insert(spec.Name); spec.Revision != "" && isUnknown(spec.Revision) {
			return invalid("spec.artifacts[%d].revision: %q names no alias of spec.sources", i, spec.Revision)
		}
		for k, step := range spec.Copy {
			if isUnknown(step.From) {
				return invalid("spec.artifacts[%d].copy[%d].from: %q names no alias of spec.sources", i, k, step.From)
			}
		}
	}
	return nil
}
