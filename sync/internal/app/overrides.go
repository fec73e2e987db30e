package app

import (
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// Patches converts those of a spec.
func Patches(patches []fluxkustomize.Patch) (converted []kustomize.Patch) {
	for _, patch := range patches {
		next := kustomize.Patch{Patch: patch.Patch}
		if t := patch.Target; t != nil {
			next.Target = &kustomize.Selector{
				Group: t.Group, Version: t.Version, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name,
				AnnotationSelector: t.AnnotationSelector, LabelSelector: t.LabelSelector,
			}
		}
		converted = append(converted, next)
	}
	return converted
}

// Images converts those of a spec.
func Images(images []fluxkustomize.Image) (converted []kustomize.Image) {
	for _, image := range images {
		converted = append(converted, kustomize.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	return converted
}
