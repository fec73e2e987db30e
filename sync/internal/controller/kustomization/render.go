package kustomization

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// Render implements app.Kind.
func (Kind) Render(ctx context.Context, a *app.App, in app.Inputs, cache *kustomize.Cache) (*kustomize.Result, error) {
	spec := &typed(a.Object).Spec
	opts := kustomize.Options{
		TargetNamespace:         spec.TargetNamespace,
		NamePrefix:              spec.NamePrefix,
		NameSuffix:              spec.NameSuffix,
		Patches:                 app.Patches(spec.Patches),
		Images:                  app.Images(spec.Images),
		Components:              spec.Components,
		IgnoreMissingComponents: spec.IgnoreMissingComponents,
		Substitution:            substitutionOf(a, in),
		Secrets:                 secretsOf(a, in),
		Limits:                  in.Limits,
	}
	for _, option := range spec.BuildMetadata {
		opts.BuildMetadata = append(opts.BuildMetadata, string(option))
	}
	if common := spec.CommonMetadata; common != nil {
		opts.CommonLabels, opts.CommonAnnotations = common.Labels, common.Annotations
	}
	if a.Decrypts {
		opts.Decryption = &kustomize.Decryption{Keys: in.Keys, Withhold: in.Withhold}
	}
	built, err := cache.Build(ctx, in.Files, spec.Path, opts)
	if err != nil || !a.Policy.Unguarded {
		return built, err
	}
	return fitReleases(typed(a.Object), built)
}

// substitutionOf merges the references in order, and the inline values over them.
func substitutionOf(a *app.App, in app.Inputs) *kustomize.Substitution {
	ks := typed(a.Object)
	if ks.Spec.PostBuild == nil {
		return nil
	}
	s := &kustomize.Substitution{
		Variables:         map[string]string{},
		Always:            ks.GetSubstituteStrategy() == kustomizev1.SubstituteStrategyAlways,
		WithholdUndefined: in.Partial,
	}
	for _, reference := range a.ReferencesFor(app.Variables) {
		maps.Copy(s.Variables, in.Data[reference])
	}
	maps.Copy(s.Variables, ks.Spec.PostBuild.Substitute)
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		// This also finds a value that was itself made from a stand-in.
		if in.Withhold && strings.Contains(s.Variables[name], kustomize.StandInPrefix) {
			s.Withheld = append(s.Withheld, name)
		}
	}
	return s
}

var valueFields = kustomize.Fields{"spec.postBuild.substitute", "spec.patches", "spec.images", "spec.commonMetadata"}

// secretsOf says which options have secret values. A variable is as secret as its last definition.
func secretsOf(a *app.App, in app.Inputs) kustomize.Secrets {
	spec, isSecret := &typed(a.Object).Spec, in.SecretSpec.Overlap
	secrets := kustomize.Secrets{
		TargetNamespace:   isSecret("spec.targetNamespace"),
		NamePrefix:        isSecret("spec.namePrefix"),
		NameSuffix:        isSecret("spec.nameSuffix"),
		Images:            isSecret("spec.images"),
		CommonLabels:      isSecret("spec.commonMetadata.labels"),
		CommonAnnotations: isSecret("spec.commonMetadata.annotations"),
	}
	for i := range spec.Patches {
		if isSecret(fmt.Sprintf("spec.patches[%d]", i)) {
			secrets.Patches = append(secrets.Patches, i)
		}
	}
	if spec.PostBuild == nil || in.Withhold {
		return secrets
	}

	variables := map[string]bool{}
	for _, reference := range a.ReferencesFor(app.Variables) {
		for name := range in.Data[reference] {
			variables[name] = reference.IsSecret() || in.SecretData[reference].Overlap("data."+name)
		}
	}
	for name := range spec.PostBuild.Substitute {
		variables[name] = isSecret("spec.postBuild.substitute." + name)
	}
	maps.DeleteFunc(variables, func(_ string, isSecret bool) bool { return !isSecret })
	secrets.Variables = slices.Sorted(maps.Keys(variables))
	return secrets
}
