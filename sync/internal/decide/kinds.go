package decide

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

	dataKinds  = []schema.GroupKind{namespaceKind, definitionKind, {Kind: "PersistentVolume"}, {Kind: "PersistentVolumeClaim"}, {Group: "apps", Kind: "StatefulSet"}}
	dataGroups = append([]string{"hazelcast.com"}, outsideGroups...)
	// outsideGroups have the kinds that stand for a resource outside the cluster.
	outsideGroups = []string{"clusterresources.instaclustr.com", "kafkamanagement.instaclustr.com"}
	// dataless are the exceptions in those groups.
	dataless = []string{"HazelcastEndpoint", "WanSync"}
)

// MayCarryData reports whether deleting an object of its kind may lose what Git cannot bring back.
func MayCarryData(ref cluster.Ref) bool {
	return slices.Contains(dataKinds, ref.GVK.GroupKind()) || slices.Contains(dataGroups, ref.GVK.Group) && !slices.Contains(dataless, ref.GVK.Kind)
}

// carriesData adds the objects that own a claim or a StatefulSet.
func carriesData(ref cluster.Ref, live map[string]Live) bool {
	return MayCarryData(ref) || live[ref.ID()].OwnsStorage
}

// hasCredentialsOf reports whether a deletion has the Secret without which one of some objects could
// never delete its outside resource.
func hasCredentialsOf(d Deletion, refs []cluster.Ref) bool {
	return slices.ContainsFunc(All([]Deletion{d}), func(secret cluster.Ref) bool {
		needsIt := func(ref cluster.Ref) bool {
			return ref.Namespace == secret.Namespace && slices.Contains(outsideGroups, ref.GVK.Group)
		}
		return secret.GVK.GroupKind() == schema.GroupKind{Kind: "Secret"} && secret.Name == "instaclustr" && slices.ContainsFunc(refs, needsIt)
	})
}

// IsDefinition reports whether an object is a CRD.
func IsDefinition(ref cluster.Ref) bool { return ref.GVK.GroupKind() == definitionKind }

// isContainer reports whether the cluster deletes other objects with this one.
func isContainer(ref cluster.Ref) bool {
	return ref.GVK.GroupKind() == namespaceKind || ref.GVK.GroupKind() == definitionKind
}

// contains reports whether an object is in a Namespace, or of a CRD's kind.
func contains(container, ref cluster.Ref, live map[string]Live) bool {
	switch container.GVK.GroupKind() {
	case namespaceKind:
		return ref.Namespace == container.Name
	case definitionKind:
		// A plural says nothing of its kind. If that is unknown, it may be any of the group.
		kind := live[container.ID()].Defines
		return ref.GVK.Group == schema.ParseGroupResource(container.Name).Group && (kind == "" || kind == ref.GVK.Kind)
	default:
		return false
	}
}

// hashSuffix has the letters that kustomize uses.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// StemOf returns a generator's output without its hash.
func StemOf(ref cluster.Ref) (stem cluster.Ref, generated bool) {
	if ref.GVK.Group != "" || ref.GVK.Kind != "ConfigMap" && ref.GVK.Kind != "Secret" {
		return ref, false
	}
	stem = ref
	stem.Name = hashSuffix.ReplaceAllString(ref.Name, "")
	return stem, stem != ref
}
