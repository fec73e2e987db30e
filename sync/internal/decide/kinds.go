package decide

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

	dataKinds  = []schema.GroupKind{namespaceKind, definitionKind, {Kind: "PersistentVolume"}, {Kind: "PersistentVolumeClaim"}}
	dataGroups = []string{"hazelcast.com", "clusterresources.instaclustr.com", "kafkamanagement.instaclustr.com"}
	// dataless are the exceptions in those groups.
	dataless = []string{"HazelcastEndpoint", "WanSync"}
)

// MayCarryData reports whether deleting an object may lose what Git cannot bring back.
func MayCarryData(ref cluster.Ref) bool {
	return slices.Contains(dataKinds, ref.GVK.GroupKind()) || slices.Contains(dataGroups, ref.GVK.Group) && !slices.Contains(dataless, ref.GVK.Kind)
}

// isContainer reports whether the cluster deletes other objects with this one.
func isContainer(ref cluster.Ref) bool {
	return ref.GVK.GroupKind() == namespaceKind || ref.GVK.GroupKind() == definitionKind
}

// contains reports whether an object is in a Namespace, or of a CRD's kind.
func contains(container, ref cluster.Ref) bool {
	switch container.GVK.GroupKind() {
	case namespaceKind:
		return ref.Namespace == container.Name
	case definitionKind:
		// A plural that follows no rule is taken for another kind's.
		plural, group, _ := strings.Cut(container.Name, ".")
		kind := strings.ToLower(ref.GVK.Kind)
		return group == ref.GVK.Group && slices.Contains([]string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}, plural)
	default:
		return false
	}
}

// hashSuffix has the letters that kustomize uses.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// stemOf returns a generator's output without its hash.
func stemOf(ref cluster.Ref) (stem cluster.Ref, generated bool) {
	if ref.GVK.Group != "" || ref.GVK.Kind != "ConfigMap" && ref.GVK.Kind != "Secret" {
		return ref, false
	}
	stem = ref
	stem.Name = hashSuffix.ReplaceAllString(ref.Name, "")
	return stem, stem != ref
}
