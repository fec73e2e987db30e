package render

import (
	"cmp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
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
	Manifest

	rank       int
	kind, name string
}

// inOrder reports false if an object is there twice, or the order is in doubt.
func inOrder(outputs []pipeline.Output) ([]Manifest, bool) {
	objects := make([]*sortableObject, len(outputs))
	identities := make(map[[3]string]bool, len(outputs))
	for i, output := range outputs {
		id := output.ID
		// Kustomize has rules of its own for these, which make no consistent order.
		if id.Name == "" || id.Kind == types.NamespaceKind && id.ApiVersion() != "v1" {
			return nil, false
		}
		objects[i] = sortable(output)
		identities[[3]string{objects[i].kind, id.EffectiveNamespace(), id.Name}] = true
	}
	slices.SortFunc(objects, func(a, b *sortableObject) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.kind, b.kind), strings.Compare(a.name, b.name))
	})
	var manifests []Manifest
	for _, o := range objects {
		manifests = append(manifests, o.Manifest)
	}
	return manifests, len(identities) == len(objects)
}

func sortable(output pipeline.Output) *sortableObject {
	id := output.ID
	rank := 1 + slices.Index(lastKinds, id.Kind)
	if i := slices.Index(firstKinds, id.Kind); i >= 0 {
		rank = i - len(firstKinds)
	}
	// What is empty comes last, under these stand-ins.
	return &sortableObject{
		Manifest: Manifest{JSON: output.JSON, File: output.File},
		rank:     rank,
		kind:     cmp.Or(id.Group, "~G") + "_" + cmp.Or(id.Version, "~V") + "_" + id.Kind,
		name:     cmp.Or(id.Namespace, "~X") + "|" + id.Name,
	}
}
