package kustomize

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Fields name parts of an object by their paths, as in spec.containers[0].image. A path
// covers all that is beneath it, and the empty one covers the whole object.
type Fields []string

// Overlap reports whether one of the fields is at a path, above it or beneath it.
func (f Fields) Overlap(path string) bool {
	return slices.ContainsFunc(f, func(field string) bool { return Covers(field, path) || Covers(path, field) })
}

// Covers reports whether a path is that of a field, or leads into it.
func Covers(field, path string) bool {
	rest, ok := strings.CutPrefix(path, field)
	return ok && (field == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Walk yields a decoded JSON value and all that is within it, each with its path. A map or a
// list comes before its content.
func Walk(value any) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) { walk("", value, yield) }
}

func walk(path string, value any, yield func(string, any) bool) bool {
	if !yield(path, value) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !walk(keyPath(path, key), value[key], yield) {
				return false
			}
		}
	case []any:
		for i, item := range value {
			if !walk(itemPath(path, i), item, yield) {
				return false
			}
		}
	}
	return true
}

func keyPath(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func itemPath(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
