// Package fields finds the fields of a manifest that its kind does not have. It makes no
// request, and judges no value: that is left to the API server.
package fields

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// A Schema has the names of the fields at one place of an object, and beneath it. A nil Schema
// allows anything.
type Schema struct {
	named map[string]*Schema
	// isOpen is set for a map or a list, whose other entries follow the schema of elements.
	isOpen   bool
	elements *Schema
	// prunes is set where server-side apply drops an unknown field instead of refusing it.
	prunes bool
}

// Declares reports whether the schema has a field by its name.
func (s *Schema) Declares(path ...string) bool {
	if s == nil {
		return false
	}
	next, isNamed := s.named[path[0]]
	return isNamed && (len(path) == 1 || next.Declares(path[1:]...))
}

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// OfBuiltIn returns the schema of one of Kubernetes' own kinds, as of the release that Lockstep
// is built with. It is nil for any other kind.
func OfBuiltIn(gvk schema.GroupVersionKind) *Schema {
	if gvk == crdKind {
		return ofType(reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]())
	}
	if goType, ok := scheme.Scheme.AllKnownTypes()[gvk]; ok {
		return ofType(goType)
	}
	return nil
}

// goTypes has the schema of each Go type that has been asked for.
var goTypes = struct {
	sync.Mutex

	schemas typeSchemas
}{schemas: typeSchemas{}}

func ofType(t reflect.Type) *Schema {
	goTypes.Lock()
	defer goTypes.Unlock()
	return goTypes.schemas.of(t)
}

type typeSchemas map[reflect.Type]*Schema

func (known typeSchemas) of(t reflect.Type) *Schema {
	if s, ok := known[t]; ok {
		return s
	}
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return nil // Such as a quantity, whose JSON is unlike its Go fields.
	case kind == reflect.Pointer:
		return known.of(t.Elem())
	case kind == reflect.Map, kind == reflect.Slice:
		return &Schema{isOpen: true, elements: known.of(t.Elem())}
	case kind != reflect.Struct:
		return nil
	}
	s := &Schema{named: map[string]*Schema{}}
	known[t] = s // A type may contain itself.
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			s.named[name] = known.of(field.Type)
		} else if field.Anonymous {
			maps.Copy(s.named, known.of(field.Type).named)
		}
	}
	return s
}

// OfCRD returns the schema of one version of a CRD's kind. It is nil if the CRD has none.
func OfCRD(crd *unstructured.Unstructured, version string) *Schema {
	if keepsAll, _, _ := unstructured.NestedBool(crd.Object, "spec", "preserveUnknownFields"); keepsAll {
		return nil
	}
	versions, _ := openAPI(crd.Object).child("spec")["versions"].([]any)
	for _, entry := range versions {
		declared, _ := entry.(map[string]any)
		if root := openAPI(declared).child("schema").child("openAPIV3Schema"); declared["name"] == version && root != nil {
			return root.schema(false).asResource()
		}
	}
	return nil
}

// openAPI is a part of a CRD. It is read as it was decoded, since a CRD may have a megabyte.
type openAPI map[string]any

func (o openAPI) child(key string) openAPI {
	child, _ := o[key].(map[string]any)
	return child
}

// schema converts a structural schema. Server-side apply takes any field beneath an object that
// preserves unknown ones, and the pruning that follows does not.
func (o openAPI) schema(beneathPreserving bool) *Schema {
	preserves := o["x-kubernetes-preserve-unknown-fields"] == true
	lenient := beneathPreserving || preserves
	if o["type"] == "array" && !preserves {
		return &Schema{isOpen: true, elements: o.child("items").schema(lenient)}
	}
	if o["type"] != "object" {
		return nil
	}
	properties := o.child("properties")
	s := &Schema{
		named:    make(map[string]*Schema, len(properties)),
		isOpen:   preserves || o["additionalProperties"] != nil,
		elements: o.child("additionalProperties").schema(lenient),
		prunes:   lenient || len(properties) == 0,
	}
	for name := range properties {
		s.named[name] = properties.child(name).schema(lenient)
	}
	if o["x-kubernetes-embedded-resource"] == true {
		return s.asResource()
	}
	return s
}

// asResource adds the fields that every object has, whatever its CRD says.
func (s *Schema) asResource() *Schema {
	if s != nil && s.named != nil {
		s.named["apiVersion"], s.named["kind"] = nil, nil
		s.named["metadata"] = ofType(reflect.TypeFor[metav1.ObjectMeta]())
	}
	return s
}
