package fields

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// An Unknown is a field that an object's kind does not have.
type Unknown struct {
	// Path is written as kubectl does, such as spec.containers[0].imag. It has no value.
	Path    string
	Pointer jsonpointer.Pointer
	// IsNull is set if it has no value, and so would say nothing under any name.
	IsNull bool
	// IsPruned is set if the API server would drop it without refusing the object.
	IsPruned bool
}

// Unknown returns the fields of an object that the schema lacks, in order. It passes over the
// status, which is not applied.
func (s *Schema) Unknown(obj *unstructured.Unstructured) []Unknown {
	var w walk
	w.compare(obj.Object, s)
	return w.sorted()
}

const undeclared = ": field not declared in schema"

// listKey is how the API server names an element of a list: by its index, or by values of it.
var listKey = regexp.MustCompile(`\[("(\\.|[^"\\])*"|[^\]"])*\]`)

// IsRefusal reports whether the API server has refused a manifest for an unknown field.
func IsRefusal(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object") && strings.Contains(err.Error(), undeclared)
}

// Refused returns the fields of an object that a refusal by the API server calls unknown. A
// refusal may name only some of them, and has no details but its text.
func Refused(obj *unstructured.Unstructured, refusal error) []Unknown {
	if !IsRefusal(refusal) {
		return nil
	}
	var w walk
	w.search(obj.Object, " ", listKey.ReplaceAllString(refusal.Error(), "[]"))
	return w.sorted()
}

// A segment of a path is the key of a map or, if its index is not negative, an element of a list.
type segment struct {
	key   string
	index int
}

// A walk goes through an object, and gathers unknown fields.
type walk struct {
	path  []segment
	found []Unknown
}

// each calls visit for the entries of a map or a list, with the walk's path at each.
func (w *walk) each(value any, visit func(at segment, child any)) {
	enter := func(at segment, child any) {
		w.path = append(w.path, at)
		visit(at, child)
		w.path = w.path[:len(w.path)-1]
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			enter(segment{key, -1}, child)
		}
	case []any:
		for i, child := range value {
			enter(segment{index: i}, child)
		}
	}
}

func (w *walk) compare(value any, s *Schema) {
	if s == nil {
		return
	}
	w.each(value, func(at segment, child any) {
		switch named, isNamed := s.named[at.key]; {
		case len(w.path) == 1 && at.key == "status":
		case isNamed:
			w.compare(child, named)
		case s.isOpen:
			w.compare(child, s.elements)
		case at.index < 0: // A list in place of a map is a wrong value.
			w.note(child, s.prunes)
		}
	})
}

// search notes the fields whose paths are in a refusal that has [] for every element of a list.
func (w *walk) search(value any, path, refusal string) {
	w.each(value, func(at segment, child any) {
		path := path + "[]"
		if at.index < 0 {
			path = strings.TrimSuffix(path, "[]") + "." + at.key
		}
		if strings.Contains(refusal, path+undeclared) {
			w.note(child, false)
		} else if strings.Contains(refusal, path) {
			w.search(child, path, refusal)
		}
	})
}

func (w *walk) note(value any, isPruned bool) {
	var path, pointer strings.Builder
	for _, at := range w.path {
		if at.index < 0 {
			path.WriteString("." + at.key)
			pointer.WriteString("/" + jsonpointer.Escape(at.key))
		} else {
			fmt.Fprintf(&path, "[%d]", at.index)
			pointer.WriteString("/" + strconv.Itoa(at.index))
		}
	}
	parsed, _ := jsonpointer.New(pointer.String()) // It begins with a slash.
	w.found = append(w.found, Unknown{Path: path.String()[1:], Pointer: parsed, IsNull: value == nil, IsPruned: isPruned})
}

func (w *walk) sorted() []Unknown {
	slices.SortFunc(w.found, func(a, b Unknown) int { return cmp.Compare(a.Path, b.Path) })
	return w.found
}
