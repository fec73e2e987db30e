package pipeline

import (
	"cmp"
	"errors"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to these transformers.
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

var errEmptyPatch = errors.New("the patch is empty")

// Patches are the entries of patchesStrategicMerge, patches and patchesJson6902.
type Patches struct {
	StrategicMerge, Any, JSON6902 []Patch
}

// A Patch is an entry whose file, if it names one, has been read.
type Patch struct {
	Text []byte
	// Weight is that of the text, with its aliases expanded.
	Weight  int
	Target  *types.Selector
	Options *types.PatchArgs
}

func (s *Set) applyPatch(patch Patch) error {
	if patch.Target != nil {
		return s.patchSelected(patch, &builtins.PatchTransformerPlugin{Target: patch.Target, Options: patch.Options})
	}
	options := cmp.Or(patch.Options, &types.PatchArgs{})
	return s.patchNamed(patch, func(o *object, document *resource.Resource) error {
		if options.AllowNameChange {
			document.AllowNameChange()
		}
		if options.AllowKindChange {
			document.AllowKindChange()
		}
		return o.ApplySmPatch(document)
	})
}

func (s *Set) applyStrategicMerge(patch Patch) error {
	return s.patchNamed(patch, func(o *object, document *resource.Resource) error {
		return mapFactory.FromResource(o.Resource).ApplySmPatch(resource.MakeIdSet([]*resource.Resource{o.Resource}), document)
	})
}

func (s *Set) applyJSON6902(patch Patch) error {
	if patch.Target == nil {
		return errNoSingleTarget
	}
	return s.patchSelected(patch, &builtins.PatchJson6902TransformerPlugin{Target: patch.Target})
}

// patchNamed applies each document of a strategic merge patch to the object that it names.
func (s *Set) patchNamed(patch Patch, apply func(*object, *resource.Resource) error) error {
	documents, err := factory.SliceFromBytes(patch.Text)
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errEmptyPatch
	}
	return each(documents, func(document *resource.Resource) error {
		named, err := s.matching(sameAs(document.OrgId()))
		if err != nil {
			return err
		}
		if len(named) != 1 {
			return errNoSingleTarget
		}
		if err := s.edit(named[0], measure(document.YNode()).weight, func() error { return apply(named[0], document) }); err != nil {
			return err
		}
		return s.endStep()
	})
}

// patchSelected runs a plugin, whose target is set, on the objects of a fitting kind and
// name. The rest of the target is for the plugin to judge.
func (s *Set) patchSelected(patch Patch, plugin resmap.TransformerPlugin) error {
	text := fileLoader{func(string) ([]byte, error) { return patch.Text, nil }}
	if err := plugin.Config(resmap.NewPluginHelpers(text, nil, mapFactory, nil), []byte("path: patch")); err != nil {
		return err
	}
	// Some patches are refused even if they select nothing.
	if err := plugin.Transform(resmap.New()); err != nil {
		return err
	}
	target, err := types.NewSelectorRegex(patch.Target)
	if err != nil {
		return err
	}
	var selected []*object
	for _, o := range s.objects {
		if o.isOrWas(func(id resid.ResId) bool { return target.MatchName(id.Name) }) && target.MatchGvk(o.id.Gvk) {
			selected = append(selected, o)
		}
	}
	patterns := weighText(patch.Target.String())
	if err := s.budget.spend(workPerEdit + len(s.objects)*patterns); err != nil {
		return err
	}
	return s.transform(selected, patch.Weight+patterns, plugin)
}
