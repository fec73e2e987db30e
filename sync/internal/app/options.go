package app

import (
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
)

// RenderOptions returns what shapes an app's objects. It withholds the keys.
func RenderOptions(ks *kustomizev1.Kustomization, variables map[string]string) kustomize.Options {
	spec := ks.Spec
	opts := kustomize.Options{
		TargetNamespace:         spec.TargetNamespace,
		NamePrefix:              spec.NamePrefix,
		NameSuffix:              spec.NameSuffix,
		Components:              spec.Components,
		IgnoreMissingComponents: spec.IgnoreMissingComponents,
	}
	for _, patch := range spec.Patches {
		converted := kustomize.Patch{Patch: patch.Patch}
		if t := patch.Target; t != nil {
			converted.Target = &kustomize.Selector{
				Group: t.Group, Version: t.Version, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name,
				AnnotationSelector: t.AnnotationSelector, LabelSelector: t.LabelSelector,
			}
		}
		opts.Patches = append(opts.Patches, converted)
	}
	for _, image := range spec.Images {
		opts.Images = append(opts.Images, kustomize.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	for _, option := range spec.BuildMetadata {
		opts.BuildMetadata = append(opts.BuildMetadata, string(option))
	}
	if common := spec.CommonMetadata; common != nil {
		opts.CommonLabels, opts.CommonAnnotations = common.Labels, common.Annotations
	}
	if spec.Decryption != nil {
		opts.Decryption = &kustomize.Decryption{Withhold: true}
	}
	if spec.PostBuild != nil {
		opts.Substitution = &kustomize.Substitution{
			Variables: variables,
			Always:    ks.GetSubstituteStrategy() == kustomizev1.SubstituteStrategyAlways,
		}
	}
	return opts
}

// Policy returns what an app's spec says of how to apply.
func Policy(ks *kustomizev1.Kustomization) apply.Policy {
	return apply.Policy{Force: ks.Spec.Force, Ignore: ks.Spec.Ignore}
}
