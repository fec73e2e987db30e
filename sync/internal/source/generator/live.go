package generator

import (
	"context"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// List returns a cluster's generators in a namespace, or in all. Those that cannot be read count as missing.
func List(ctx context.Context, reader client.Reader, namespace string) []Generator {
	var list generatorv1.ArtifactGeneratorList
	if reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	generators := make([]Generator, len(list.Items))
	for i := range list.Items {
		generators[i] = Generator{&list.Items[i]}
	}
	return generators
}

// CatalogOf returns that of a cluster. It reads each namespace and each artifact once, when that is
// first needed, and is for one goroutine.
func CatalogOf(ctx context.Context, reader client.Reader, isConfined bool) Catalog {
	generators, artifacts := map[string][]Generator{}, map[types.NamespacedName]*sourcev1.ExternalArtifact{}
	in := func(namespace string) []Generator {
		if _, isKnown := generators[namespace]; !isKnown {
			generators[namespace] = List(ctx, reader, namespace)
		}
		return generators[namespace]
	}
	existing := func(key types.NamespacedName) *sourcev1.ExternalArtifact {
		if _, isKnown := artifacts[key]; !isKnown {
			if artifacts[key] = (&sourcev1.ExternalArtifact{}); reader.Get(ctx, key, artifacts[key], client.UnsafeDisableDeepCopy) != nil {
				artifacts[key] = nil
			}
		}
		return artifacts[key]
	}
	return Catalog{In: in, Existing: existing, IsConfined: isConfined}
}
