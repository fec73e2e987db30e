package kustomization

import (
	"context"
	"errors"
	"fmt"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
)

// render returns the objects that the snapshot asks for. It runs kustomize only
// if something that the last run read has changed.
func (p *pass) render(ctx context.Context, snap snapshot.Snapshot) (*apply.Set, error) {
	ctx, cancel := context.WithTimeout(ctx, p.ks.GetTimeout())
	defer cancel()

	m := p.memory
	if err := p.loadVariables(ctx); err != nil {
		return nil, err
	}

	rendered, err := m.renders.Build(ctx, snap.Files, p.ks.Spec.Path, renderOptions(p.ks, m.variables.values))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("building %q took more than the timeout of %s", p.ks.Spec.Path, p.ks.GetTimeout())
	} else if err != nil {
		return nil, err
	}
	if rendered != m.rendered {
		set, err := apply.NewSet(p.Owner, rendered.Objects, p.reconciler.CustomStageKinds)
		if err != nil {
			return nil, err
		}
		m.rendered, m.set = rendered, set
	}
	return m.set, nil
}

func renderOptions(ks *kustomizev1.Kustomization, variables map[string]string) kustomize.Options {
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
	if spec.PostBuild != nil {
		opts.Substitution = &kustomize.Substitution{
			Variables: variables,
			Always:    ks.GetSubstituteStrategy() == kustomizev1.SubstituteStrategyAlways,
		}
	}
	return opts
}
