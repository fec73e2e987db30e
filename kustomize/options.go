package kustomize

import (
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// Options are the fields of a Flux Kustomization that shape its objects.
// The zero value renders a folder as it is.
type Options struct {
	// TargetNamespace, NamePrefix and NameSuffix replace the values of the root
	// kustomization file.
	TargetNamespace, NamePrefix, NameSuffix string
	// Patches run after the root file's own.
	Patches []Patch
	// Images merge into the root file's own, by name.
	Images []Image
	// Components are folders, relative to the one being built, that follow the
	// root file's own.
	Components []string
	// IgnoreMissingComponents drops those of Components that do not exist.
	IgnoreMissingComponents bool
	// BuildMetadata replaces the root file's list: "originAnnotations",
	// "transformerAnnotations" or both.
	BuildMetadata []string
	// CommonLabels and CommonAnnotations are set last, on each object's own
	// metadata only: never on selectors or pod templates.
	CommonLabels, CommonAnnotations map[string]string
	// Decryption opens what SOPS has encrypted. Nil leaves it.
	Decryption *Decryption
	// Substitution fills ${placeholders} in the built objects. Nil leaves them.
	Substitution *Substitution
	// Secrets says which of the above hold secret values.
	Secrets Secrets
	// Limits are no field of a Kustomization, but the choice of whoever builds it.
	Limits Limits
}

// Patch is a strategic merge patch or a JSON 6902 patch.
type Patch struct {
	// Patch is the patch itself, as YAML or JSON.
	Patch string
	// Target chooses the objects. Without it, a strategic merge patch applies
	// to the object that it names.
	Target *Selector
}

// Selector chooses objects. An empty field matches everything.
type Selector struct {
	// Group, Version, Kind, Namespace and Name are regular expressions.
	Group, Version, Kind, Namespace, Name string
	// AnnotationSelector and LabelSelector have the syntax of kubectl's --selector.
	AnnotationSelector, LabelSelector string
}

// Image changes the name, tag or digest of the container images called Name.
type Image struct {
	Name, NewName, NewTag, Digest string
}

// StandInPrefix begins the stand-in for a withheld variable. Its name follows.
const StandInPrefix = "withheld-"

// Substitution holds the variables of a build.
type Substitution struct {
	Variables map[string]string
	// Always substitutes even without variables, so that defaults apply.
	Always bool
	// Withheld names variables whose values are not to be known. Each is filled
	// with a stand-in, and makes its object Incomplete.
	Withheld []string
	// WithholdUndefined treats any other unknown variable likewise.
	WithholdUndefined bool
}

// clone returns options that share no memory with o.
func (o Options) clone() Options {
	o.Patches = slices.Clone(o.Patches)
	for i, patch := range o.Patches {
		if patch.Target != nil {
			o.Patches[i].Target = new(*patch.Target)
		}
	}
	o.Images = slices.Clone(o.Images)
	o.Components = slices.Clone(o.Components)
	o.BuildMetadata = slices.Clone(o.BuildMetadata)
	o.CommonLabels = maps.Clone(o.CommonLabels)
	o.CommonAnnotations = maps.Clone(o.CommonAnnotations)
	o.Secrets.Variables, o.Secrets.Patches = slices.Clone(o.Secrets.Variables), slices.Clone(o.Secrets.Patches)
	if d := o.Decryption; d != nil {
		o.Decryption = new(*d)
	}
	if s := o.Substitution; s != nil {
		o.Substitution = new(*s)
		o.Substitution.Variables, o.Substitution.Withheld = maps.Clone(s.Variables), slices.Clone(s.Withheld)
	}
	return o
}

// overrides returns the options that edit the root kustomization file.
func (o Options) overrides() render.Overrides {
	overrides := render.Overrides{
		Namespace:               o.TargetNamespace,
		NamePrefix:              o.NamePrefix,
		NameSuffix:              o.NameSuffix,
		Components:              o.Components,
		IgnoreMissingComponents: o.IgnoreMissingComponents,
		BuildMetadata:           o.BuildMetadata,
	}
	for _, patch := range o.Patches {
		overrides.Patches = append(overrides.Patches, types.Patch{Patch: patch.Patch, Target: patch.Target.native()})
	}
	for _, image := range o.Images {
		overrides.Images = append(overrides.Images,
			types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest})
	}
	return overrides
}

func (s *Selector) native() *types.Selector {
	if s == nil {
		return nil
	}
	return &types.Selector{
		ResId: resid.ResId{
			Gvk:       resid.Gvk{Group: s.Group, Version: s.Version, Kind: s.Kind},
			Namespace: s.Namespace,
			Name:      s.Name,
		},
		AnnotationSelector: s.AnnotationSelector,
		LabelSelector:      s.LabelSelector,
	}
}
