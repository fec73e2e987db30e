package fields_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/fields"
)

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &obj.Object))
	return obj
}

func describe(unknown []fields.Unknown) (paths []string) {
	for _, field := range unknown {
		if field.IsPruned {
			field.Path += " pruned"
		}
		if field.IsNull {
			field.Path += " null"
		}
		paths = append(paths, field.Path)
	}
	return paths
}

func TestUnknownFieldsOfBuiltInKinds(t *testing.T) {
	for manifest, want := range map[string][]string{
		`{apiVersion: v1, kind: Secret, stringdata: {a: b}, data: {any.key: c}}`:                        {"stringdata"},
		`{apiVersion: v1, kind: ConfigMap, metadata: {lables: {a: b}, labels: {a: b}}, status: {a: b}}`: {"metadata.lables"},
		`{apiVersion: v1, kind: Pod, spec: {volumes: [{name: a}, {emptyDir: {}, emptydir: {}, b: }]}}`:  {"spec.volumes[1].b null", "spec.volumes[1].emptydir"},
		`{apiVersion: v1, kind: Pod, spec: {containers: {name: a}, securityContext: [a]}}`:              nil,
		`{apiVersion: apps/v1, kind: Deployment, spec: {replica: 0, template: {metadata: {label: a}}}}`: {"spec.replica", "spec.template.metadata.label"},
		`{apiVersion: apps/v1, kind: ControllerRevision, data: {anything: a}}`:                          nil,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  spec: {versions: [{schema: {openAPIV3Schema: {properties: {a: {tpye: b, default: {c: d}}}}}}]}}`: {"spec.versions[0].schema.openAPIV3Schema.properties.a.tpye"},
		`{apiVersion: example.com/v1, kind: Widget, anything: a}`: nil,
	} {
		obj := parse(t, manifest)
		assert.Equal(t, want, describe(fields.OfBuiltIn(obj.GroupVersionKind()).Unknown(obj)), manifest)
	}
}

func TestEveryFieldOfEveryBuiltInKindIsKnown(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(*runtime.RawExtension, randfill.Continue) {},
		func(*metav1.FieldsV1, randfill.Continue) {},
		func(*intstr.IntOrString, randfill.Continue) {},
	)
	kinds := 0
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		typed, isObject := reflect.New(goType).Interface().(metav1.Object)
		if !isObject {
			continue
		}
		filler.Fill(typed)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		require.NoError(t, err, gvk)
		content["extra"] = true
		assert.Equal(t, []string{"extra"}, describe(fields.OfBuiltIn(gvk).Unknown(&unstructured.Unstructured{Object: content})), gvk)
		kinds++
	}
	assert.Greater(t, kinds, 100)
}

func TestUnknownFieldsOfCustomKinds(t *testing.T) {
	crd := parse(t, `
spec:
  versions:
    - {name: v0, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                list: {type: array, items: {type: object, properties: {a: {type: string}}}}
                map: {type: object, additionalProperties: {type: object, properties: {a: {type: string}}}}
                any: {x-kubernetes-preserve-unknown-fields: true}
                bare: {type: object}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {fixed: {type: object, properties: {a: {type: string}}}}}
                resource: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
`)
	for _, c := range []struct {
		version, manifest string
		want              []string
	}{
		{"v1", `{apiVersion: a, kind: b, metadata: {labels: {a: b}, lables: a}, spek: a}`, []string{"metadata.lables", "spek"}},
		{"v1", `{spec: {list: [{a: b}, {c: d}], map: {k: {a: b, c: d}}}}`, []string{"spec.list[1].c", "spec.map.k.c"}},
		{"v1", `{spec: {any: {a: [{b: c}]}, bare: {labels: a}}}`, []string{"spec.bare.labels pruned"}},
		{"v1", `{spec: {free: {a: {b: c}, fixed: {b: c}}}}`, []string{"spec.free.fixed.b pruned"}},
		{"v1", `{spec: {resource: {kind: a, spec: b, metadata: {name: a, nme: b}}}}`, []string{"spec.resource.metadata.nme"}},
		{"v0", `{spek: a, metadata: {lables: a}}`, []string{"metadata.lables"}},
		{"v2", `{spek: a}`, nil},
	} {
		assert.Equal(t, c.want, describe(fields.OfCRD(crd, c.version).Unknown(parse(t, c.manifest))), c.manifest)
	}
}

func TestARefusalIsTracedToItsFieldsWithoutValues(t *testing.T) {
	obj := parse(t, `{top: 1, spec: {top: 2, a/b.c: 3, env: [{name: 'hunter"]2', valeu: a}, {name: b}]}}`)
	unknown := fields.Refused(obj, errors.New(`failed to create typed patch object (/a; example.com/v1, Kind=Widget): errors:
  .spec.env[name="hunter\"]2"].valeu: field not declared in schema
  .spec.a/b.c: field not declared in schema
  .top: field not declared in schema`))
	require.Equal(t, []string{"spec.a/b.c", "spec.env[0].valeu", "top"}, describe(unknown))
	assert.Equal(t, "/spec/a~1b.c", unknown[0].Pointer.String())
	assert.Empty(t, fields.Refused(obj, errors.New("failed to create typed live object: .top: field not declared in schema")))
}
