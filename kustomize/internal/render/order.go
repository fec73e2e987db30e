package render

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"
)

// Kustomize prints these kinds before and after all others.
var (
	firstKinds = []string{
		"Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition", "ServiceAccount", "PodSecurityPolicy",
		"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Endpoints", "Service",
		"LimitRange", "PriorityClass", "PersistentVolume", "PersistentVolumeClaim", "Deployment", "StatefulSet",
		"CronJob", "PodDisruptionBudget",
	}
	lastKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
)

// sortableObject is a rendered object, with its place in kustomize's order.
type sortableObject struct {
	asJSON     []byte
	rank       int
	kind, name string
	// identity is equal for two objects that cannot be in one build.
	identity string
}

func sortable(id resid.ResId, asJSON []byte) sortableObject {
	rank := 1 + slices.Index(lastKinds, id.Kind)
	if i := slices.Index(firstKinds, id.Kind); i >= 0 {
		rank = i - len(firstKinds)
	}
	// What is empty comes last, under these stand-ins.
	kind := cmp.Or(id.Group, "~G") + "_" + cmp.Or(id.Version, "~V") + "_" + id.Kind
	return sortableObject{
		asJSON: asJSON, rank: rank, kind: kind, name: cmp.Or(id.Namespace, "~X") + "|" + id.Name,
		identity: kind + "|" + id.EffectiveNamespace() + "|" + id.Name,
	}
}

// inOrder reports false if an object is there twice, or kustomize has dropped one.
func inOrder(uses []fileUse) ([]Manifest, bool) {
	type entry struct {
		*sortableObject

		file string
	}
	var entries []entry
	identities := map[string]bool{}
	for _, u := range uses {
		if len(u.objects) != u.declared {
			return nil, false
		}
		for i := range u.objects {
			entries, identities[u.objects[i].identity] = append(entries, entry{&u.objects[i], u.file}), true
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.kind, b.kind), strings.Compare(a.name, b.name))
	})
	var manifests []Manifest
	for _, e := range entries {
		manifests = append(manifests, Manifest{JSON: e.asJSON, File: e.file})
	}
	return manifests, len(identities) == len(entries)
}
