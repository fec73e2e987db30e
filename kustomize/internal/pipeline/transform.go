package pipeline

import (
	"slices"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to these transformers.
	"sigs.k8s.io/kustomize/api/filters/annotations"
	"sigs.k8s.io/kustomize/api/filters/labels"
	"sigs.k8s.io/kustomize/api/filters/namespace"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// Transform applies the patches of k, and its namespace, namePrefix, nameSuffix, labels,
// commonAnnotations, replicas and images. It ignores any other field, and a label's `fields`.
func (s *Set) Transform(k *types.Kustomization, patches Patches) error {
	fields, err := defaultFields()
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return each(patches.StrategicMerge, s.applyStrategicMerge) },
		func() error { return each(patches.Any, s.applyPatch) },
		func() error { return s.rename(k, fields) },
		func() error { return each(k.Labels, func(l types.Label) error { return s.label(l, fields) }) },
		func() error { return s.annotate(k.CommonAnnotations, fields.CommonAnnotations) },
		func() error { return each(patches.JSON6902, s.applyJSON6902) },
		func() error {
			return each(k.Replicas, func(r types.Replica) error { return s.scale(r, fields.Replicas) })
		},
		func() error { return s.setImages(k.Images, fields.Images) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func each[T any](entries []T, apply func(T) error) error {
	for _, entry := range entries {
		if err := apply(entry); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) rename(k *types.Kustomization, fields *fieldTables) (err error) {
	if k.Namespace != "" {
		err = s.transform(s.objects, weighText(k.Namespace), &builtins.NamespaceTransformerPlugin{
			ObjectMeta:             types.ObjectMeta{Namespace: k.Namespace},
			FieldSpecs:             fields.Namespace,
			SetRoleBindingSubjects: namespace.DefaultSubjectsOnly,
		})
	}
	if k.NamePrefix != "" && err == nil {
		err = s.transform(s.objects, weighText(k.NamePrefix), &builtins.PrefixTransformerPlugin{Prefix: k.NamePrefix, FieldSpecs: fields.NamePrefix})
	}
	if k.NameSuffix != "" && err == nil {
		err = s.transform(s.objects, weighText(k.NameSuffix), &builtins.SuffixTransformerPlugin{Suffix: k.NameSuffix, FieldSpecs: fields.NameSuffix})
	}
	return err
}

func (s *Set) label(label types.Label, fields *fieldTables) error {
	table, err := fields.labelFields(label)
	if err != nil {
		return err
	}
	return s.setPairs(label.Pairs, table, func(fields types.FsSlice) kio.Filter { return labels.Filter{Labels: label.Pairs, FsSlice: fields} })
}

func (s *Set) annotate(pairs map[string]string, table types.FsSlice) error {
	return s.setPairs(pairs, table, func(fields types.FsSlice) kio.Filter { return annotations.Filter{Annotations: pairs, FsSlice: fields} })
}

// setPairs runs a filter that writes labels or annotations.
func (s *Set) setPairs(pairs map[string]string, table types.FsSlice, filterFor func(types.FsSlice) kio.Filter) error {
	if len(pairs) == 0 {
		return nil
	}
	weight := 0
	for key, value := range pairs {
		weight += weighText(key) + weighText(value)
	}
	return each(s.objects, func(o *object) error {
		return s.edit(o, weight, func() error { return o.ApplyFilter(filterFor(fieldsOf(o.id.Gvk, table))) })
	})
}

func (s *Set) scale(replica types.Replica, table types.FsSlice) error {
	named, err := s.matching(func(id resid.ResId) bool {
		return id.Name == replica.Name && slices.ContainsFunc(table, func(field types.FieldSpec) bool { return id.IsSelected(&field.Gvk) })
	})
	if err != nil {
		return err
	}
	if len(named) == 0 {
		return errNoSingleTarget
	}
	return s.transform(named, 1, &builtins.ReplicaCountTransformerPlugin{Replica: replica, FieldSpecs: table})
}
