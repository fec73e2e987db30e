package pipeline

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to these transformers.
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Output is a finished object.
type Output struct {
	ID   resid.ResId
	JSON []byte
	// File is the one that declares the object.
	File string
}

// Finish does what kustomize does once, after the outermost kustomization: it adds hashes to
// generated names, fixes references, and drops what is not meant for the cluster. It uses s up.
func (s *Set) Finish() ([]Output, error) {
	fields, err := defaultFields()
	if err != nil {
		return nil, err
	}
	if err := s.addHashes(); err != nil {
		return nil, err
	}
	if err := s.fixReferences(fields.references); err != nil {
		return nil, err
	}
	outputs := make([]Output, 0, len(s.objects))
	for _, o := range s.objects {
		kept, err := factory.DropLocalNodes([]*yaml.RNode{&o.RNode})
		if err != nil {
			return nil, err
		}
		if len(kept) == 0 {
			continue
		}
		asJSON, err := s.export(o)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, Output{ID: o.id, JSON: asJSON, File: o.file})
		o.Resource = nil // Its nodes take ten times the room of its JSON.
	}
	return outputs, nil
}

func (s *Set) addHashes() error {
	var hasher builtins.HashTransformerPlugin
	if err := hasher.Config(resmap.NewPluginHelpers(nil, nil, mapFactory, nil), nil); err != nil {
		return err
	}
	return s.transform(slices.DeleteFunc(slices.Clone(s.objects), func(o *object) bool { return !o.NeedHashSuffix() }), 1, &hasher)
}

// export returns an object without the annotations in which kustomize keeps its notes.
func (s *Set) export(o *object) ([]byte, error) {
	if err := s.budget.allowEdit(o.size, 1); err != nil {
		return nil, err
	}
	o.RemoveBuildAnnotations()
	if err := errors.Join(o.SetOrigin(nil), o.ClearTransformations()); err != nil {
		return nil, err
	}
	return marshal(&o.RNode)
}
