package plan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

var (
	// resourceSet is the Flux Operator's template for objects, which may be apps.
	resourceSet = schema.GroupKind{Group: "fluxcd.controlplane.io", Kind: "ResourceSet"}
	// templatedPath finds the value of a path, up to its first placeholder.
	templatedPath = regexp.MustCompile(`(?m)^\s*path: ["']?([^\s"'<$]*)`)
)

// surveyResourceSets names those of an app that make Kustomizations, if the change touches a
// manifest which no followed app reads, in a folder that they may name.
func (s *survey) surveyResourceSets(n *node) {
	if n.result == nil || n.sealed {
		return
	}
	for _, obj := range n.result.Objects {
		if obj.GroupVersionKind().GroupKind() != resourceSet {
			continue
		}
		text, _ := yaml.Marshal(specOf(obj)) // What was decoded from JSON always encodes.
		if !strings.Contains(string(text), "kind: Kustomization") {
			continue
		}
		for _, match := range templatedPath.FindAllStringSubmatch(string(text), -1) {
			prefix := strings.TrimPrefix(path.Clean("/"+match[1]), "/")
			if slices.ContainsFunc(s.changed(), func(name string) bool {
				isThere := strings.Contains("/"+name, "/"+prefix)
				return isThere && isYAML(name) && !isAboutTheRepository(name) && !s.base.hasRead(name) && !s.merged.hasRead(name)
			}) {
				s.note(cluster.RefOf(obj.Unstructured).String(), "the Kustomizations that it makes are not rendered")
			}
		}
	}
}
