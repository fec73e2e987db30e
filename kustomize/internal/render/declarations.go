package render

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

// declaration is an object that a file declares, under the name that the
// kustomizations above it should give it.
type declaration struct {
	kind, name, namespace string
	file                  string
	generated             bool
}

// neverRenamed lists the kinds that get no prefix or suffix.
var neverRenamed = []string{"CustomResourceDefinition", "APIService", "Namespace"}

var hashSuffix = regexp.MustCompile(`-[a-z0-9]{10}$`)

func (d *declaration) transform(k *kustomization) {
	d.namespace = cmp.Or(k.Namespace, d.namespace)
	if !slices.Contains(neverRenamed, d.kind) {
		d.name = k.NamePrefix + d.name + k.NameSuffix
	}
}

// declaringFiles returns the file that declares each resource.
//
// Kustomize can track origins, but with annotations that patches and
// replacements see, and at a cost that grows with the square of the number of
// patches. So resources are matched by name, and only if that leaves a doubt is
// there a second build, of which nothing but the origins is used.
func (b *build) declaringFiles(root *kustomization, declared []declaration, resources []*resource.Resource) []string {
	byName := map[string][]declaration{}
	for _, d := range declared {
		byName[d.name] = append(byName[d.name], d)
	}
	files := make([]string, len(resources))
	for i, r := range resources {
		files[i] = matchDeclaration(byName, r)
	}
	if !slices.Contains(files, "") {
		return files
	}
	tracked := b.buildWithOrigins(root)
	for i := range files {
		if files[i] == "" && len(tracked) == len(resources) {
			files[i] = b.originOf(tracked[i])
		}
		files[i] = cmp.Or(files[i], root.file.Name)
	}
	return files
}

// matchDeclaration returns the file of the one declaration that fits r, or "".
func matchDeclaration(byName map[string][]declaration, r *resource.Resource) string {
	kind, name := r.GetKind(), r.GetName()
	candidates := slices.Clone(byName[name])
	if unhashed := hashSuffix.ReplaceAllString(name, ""); unhashed != name {
		for _, d := range byName[unhashed] {
			if d.generated {
				candidates = append(candidates, d)
			}
		}
	}
	candidates = slices.DeleteFunc(candidates, func(d declaration) bool { return d.kind != kind })
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(d declaration) bool { return d.namespace != r.GetNamespace() })
	}
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0].file
}

// buildWithOrigins returns nothing if the annotations break the build, which
// has succeeded without them.
func (b *build) buildWithOrigins(root *kustomization) []*resource.Resource {
	root.BuildMetadata = []string{types.OriginAnnotations}
	if b.writeEdited(root) != nil {
		return nil
	}
	built, err := b.kustomize(mounted(b.Dir))
	if err != nil {
		return nil
	}
	return built.Resources()
}

func (b *build) originOf(r *resource.Resource) string {
	origin, err := r.GetOrigin()
	if err != nil || origin == nil {
		return ""
	}
	return path.Join(b.Dir, cmp.Or(origin.Path, origin.ConfiguredIn))
}
