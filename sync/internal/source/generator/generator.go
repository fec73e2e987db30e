// Package generator works out the files that one of Flux's ArtifactGenerators would put into an
// ExternalArtifact, so that a plan can render the apps that use it.
package generator

import (
	"cmp"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

var kind = schema.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}

// An Artifact is how a generator makes one ExternalArtifact.
type Artifact struct {
	Source snapshot.Source
	Copies []Copy
}

// A Copy is one step of that.
type Copy struct {
	// Source has the files. From is a path or a pattern there, and To a path in the artifact.
	Source   snapshot.Source `json:"-"`
	From     string          `json:"from"`
	To       string          `json:"to"`
	Exclude  []string        `json:"exclude"`
	Strategy string          `json:"strategy"`
}

type spec struct {
	Sources []struct {
		Alias     string `json:"alias"`
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"sources"`
	PathPattern string `json:"pathPattern"`
	Artifacts   []struct {
		Name string `json:"name"`
		Copy []Copy `json:"copy"`
	} `json:"artifacts"`
}

// Parse returns the artifacts of a generator. It returns none for any other object, for one that
// cannot be read, and for one that finds its artifacts by a pathPattern.
func Parse(obj *unstructured.Unstructured) (artifacts []Artifact) {
	if obj.GroupVersionKind().GroupKind() != kind {
		return nil
	}
	var s spec
	fields, _, _ := unstructured.NestedMap(obj.Object, "spec")
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &s) != nil || s.PathPattern != "" {
		return nil
	}
	aliases := map[string]snapshot.Source{}
	for _, source := range s.Sources {
		key := types.NamespacedName{Namespace: cmp.Or(source.Namespace, obj.GetNamespace()), Name: source.Name}
		aliases["@"+source.Alias] = snapshot.Source{Kind: source.Kind, NamespacedName: key}
	}
	for _, artifact := range s.Artifacts {
		for i := range artifact.Copy {
			c := &artifact.Copy[i]
			alias, from, _ := strings.Cut(c.From, "/")
			c.Source, c.From = aliases[alias], from
		}
		key := types.NamespacedName{Namespace: obj.GetNamespace(), Name: artifact.Name}
		artifacts = append(artifacts, Artifact{snapshot.Source{Kind: sourcev1.ExternalArtifactKind, NamespacedName: key}, artifact.Copy})
	}
	return artifacts
}

// IsPlainCopyOf reports whether all of the artifact's files are those of one source, unchanged.
func (a Artifact) IsPlainCopyOf(source snapshot.Source) bool {
	return len(a.Copies) > 0 && !slices.ContainsFunc(a.Copies, func(c Copy) bool {
		return c.Source != source || c.Strategy != "" && c.Strategy != "Overwrite"
	})
}
