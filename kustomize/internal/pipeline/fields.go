package pipeline

import (
	"slices"
	"sort"
	"sync"
	_ "unsafe" // For go:linkname.

	_ "sigs.k8s.io/kustomize/api/krusty" // Brings in the target of go:linkname.
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/kustomize/kyaml/utils"
	"sigs.k8s.io/yaml"
)

// defaultFieldSpecs returns kustomize's tables, in the documented format of a file under
// `configurations`. Its transformers are public but need these tables, which are not. A copy
// would fall behind in silence; this fails to link if kustomize moves the function.
//
//go:linkname defaultFieldSpecs sigs.k8s.io/kustomize/api/internal/konfig/builtinpluginconsts.GetDefaultFieldSpecs
func defaultFieldSpecs() []byte

// fieldTables say where each transformer writes.
type fieldTables struct {
	Namespace, NamePrefix, NameSuffix                               types.FsSlice
	Labels, CommonLabels, TemplateLabels, VolumeClaimTemplateLabels types.FsSlice
	CommonAnnotations, Images, Replicas                             types.FsSlice
	NameReference                                                   []referenceTable
	// VarReference is here so that any other table, which a newer kustomize may bring, is an error.
	VarReference types.FsSlice

	// references is NameReference, one field at a time.
	references []reference
}

// referenceTable lists the fields that name an object of one kind.
type referenceTable struct {
	resid.Gvk

	FieldSpecs types.FsSlice
}

// defaultFields returns the tables in kustomize's order. Nobody may change them.
var defaultFields = sync.OnceValues(func() (*fieldTables, error) {
	var t fieldTables
	if err := yaml.UnmarshalStrict(defaultFieldSpecs(), &t); err != nil {
		return nil, err
	}
	for _, table := range []*types.FsSlice{
		&t.Namespace, &t.NamePrefix, &t.NameSuffix, &t.Labels, &t.CommonLabels, &t.TemplateLabels,
		&t.VolumeClaimTemplateLabels, &t.CommonAnnotations, &t.Images, &t.Replicas,
	} {
		sort.Sort(*table)
		var err error
		if *table, err = union(*table); err != nil {
			return nil, err
		}
	}
	sort.Slice(t.NameReference, func(i, j int) bool { return t.NameReference[i].IsLessThan(t.NameReference[j].Gvk) })
	for _, table := range t.NameReference {
		for _, field := range table.FieldSpecs {
			t.references = append(t.references, reference{target: table.Gvk, field: field, path: utils.PathSplitter(field.Path, "/")})
		}
	}
	return &t, nil
})

// union has each field once.
func union(tables ...types.FsSlice) (types.FsSlice, error) {
	return types.FsSlice{}.MergeAll(slices.Concat(tables...))
}

// labelFields returns where an entry of `labels` writes.
func (t *fieldTables) labelFields(label types.Label) (types.FsSlice, error) {
	if label.IncludeSelectors {
		return union(t.Labels, t.CommonLabels)
	}
	tables := []types.FsSlice{t.Labels}
	if label.IncludeTemplates {
		tables = append(tables, t.TemplateLabels)
	}
	if label.IncludeVolumeClaimTemplates {
		tables = append(tables, t.VolumeClaimTemplateLabels)
	}
	return union(append(tables, types.FsSlice{{Path: "metadata/labels", CreateIfNotPresent: true}})...)
}

// fieldsOf returns the part of a table that is about one kind.
func fieldsOf(kind resid.Gvk, table types.FsSlice) (fields types.FsSlice) {
	for i := range table {
		if kind.IsSelected(&table[i].Gvk) {
			fields = append(fields, table[i])
		}
	}
	return fields
}
