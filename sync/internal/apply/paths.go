package apply

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Managed fields name a list's items by their keys. So they tell how the lists of any kind merge,
// and nothing here needs a schema.

// decodeFields returns an empty set for fields that cannot be read.
func decodeFields(fields *metav1.FieldsV1) *fieldpath.Set {
	set := fieldpath.NewSet()
	if fields == nil || set.FromJSON(bytes.NewReader(fields.GetRawBytes())) != nil {
		return fieldpath.NewSet()
	}
	return set
}

func decodeManifest(manifest []byte) (content map[string]any) {
	_ = utiljson.Unmarshal(manifest, &content) // It was encoded from such a map.
	return content
}

func encode(content any) []byte {
	encoded, _ := json.Marshal(content) // What was decoded from JSON always encodes.
	return encoded
}

// namedLeaves returns the fields of a set that have none beneath them, without the items of lists
// and their keys.
func namedLeaves(set *fieldpath.Set) (paths []fieldpath.Path) {
	set.Leaves().Iterate(func(path fieldpath.Path) {
		name := lastName(path)
		isKey := len(path) > 1 && path[len(path)-2].Key != nil &&
			slices.ContainsFunc(*path[len(path)-2].Key, func(key value.Field) bool { return key.Name == name })
		if name != "" && !isKey {
			paths = append(paths, path.Copy())
		}
	})
	return paths
}

// lastName is empty for a path that ends at a list's item.
func lastName(path fieldpath.Path) string {
	if name := path[len(path)-1].FieldName; name != nil {
		return *name
	}
	return ""
}

// namesOf leaves out the items that a path leads through.
func namesOf(path fieldpath.Path) (names []string) {
	for _, element := range path {
		if element.FieldName != nil {
			names = append(names, *element.FieldName)
		}
	}
	return names
}

// spell writes a path as the API server's refusals do.
func spell(path fieldpath.Path) string { return strings.TrimPrefix(path.String(), ".") }

// isContent is false of a path into the metadata or the status.
func isContent(path fieldpath.Path) bool {
	top := lastName(path[:1])
	return top != "metadata" && top != "status"
}

// beneath returns the part of a set that is below a path.
func beneath(set *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, element := range path {
		set = set.WithPrefix(element)
	}
	return set
}

// touches reports whether a set has a field, or anything beneath it.
func touches(set *fieldpath.Set, path fieldpath.Path) bool {
	return set.Has(path) || !beneath(set, path).Empty()
}

// elementsOf returns the first elements of a set's paths. Some may come twice.
func elementsOf(set *fieldpath.Set) (elements []fieldpath.PathElement) {
	add := func(element fieldpath.PathElement) { elements = append(elements, element) }
	set.Members.Iterate(add)
	set.Children.Iterate(add)
	return elements
}

// selects reports whether an element names a list's item. A manifest may lack a key that has a default.
func selects(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, isMap := item.(map[string]any)
	return isMap && element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		return fields[key.Name] != nil && !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}

// lookup returns the value at a path.
func lookup(content any, path fieldpath.Path) (_ any, found bool) {
	for _, element := range path {
		switch parent := content.(type) {
		case map[string]any:
			if element.FieldName == nil {
				return nil, false
			} else if content, found = parent[*element.FieldName]; !found {
				return nil, false
			}
		case []any:
			i := slices.IndexFunc(parent, func(item any) bool { return selects(element, item) })
			if i < 0 {
				return nil, false
			}
			content = parent[i]
		default:
			return nil, false
		}
	}
	return content, true
}

// jsonAt returns the value at a path as JSON, which is "null" if there is none.
func jsonAt(content any, path fieldpath.Path) string {
	found, _ := lookup(content, path)
	return string(encode(found))
}

// assign sets a named field whose parent exists. Nil removes it.
func assign(content map[string]any, path fieldpath.Path, to any) {
	parent, _ := lookup(content, path[:len(path)-1])
	if fields, isMap := parent.(map[string]any); isMap && to == nil {
		delete(fields, lastName(path))
	} else if isMap {
		fields[lastName(path)] = to
	}
}

// isEmpty is true of null, and of a map or a list with nothing in it.
func isEmpty(content any) bool {
	fields, isMap := content.(map[string]any)
	items, isList := content.([]any)
	return content == nil || isMap && len(fields) == 0 || isList && len(items) == 0
}

// isUnset is true of the zero values that normalising adds to a manifest, and that the API server
// fills in. An empty selector means something.
func isUnset(path fieldpath.Path, inGit any) bool {
	fields, isMap := inGit.(map[string]any)
	name := strings.ToLower(lastName(path))
	return isMap && len(fields) == 0 && !strings.HasSuffix(name, "selector") || name == "targetport" && inGit == int64(0)
}
