package kustomize

import (
	"bytes"
	"io/fs"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// An export is two lines of JSON, so that the objects are parsed only if they are of use.
// The first is an exportHeader, and the second a list of exportedObject.
type exportHeader struct {
	Dir      string
	Options  Options
	Inputs   *inputs.Log
	Warnings []string
}

type exportedObject struct {
	Content    map[string]any
	File       string
	Incomplete bool
}

// Export returns the remembered build for [ImportCache] in another process of the same executable.
// It reports false if the build has failed, was given keys or secret options, or has anything that
// isSecret is true of. That gets each object, and each patch in the form that a Kustomization has.
func (c *Cache) Export(isSecret func(manifest map[string]any) bool) ([]byte, bool) {
	result := c.last.result
	hasKeys := c.opts.Decryption != nil && c.opts.Decryption.Keys != nil
	if result == nil || hasKeys || !reflect.ValueOf(c.opts.Secrets).IsZero() ||
		slices.ContainsFunc(result.Objects, func(o Object) bool { return isSecret(o.Object) }) ||
		slices.ContainsFunc(c.opts.Patches, func(p Patch) bool { return isSecret(p.fields()) }) {
		return nil, false
	}
	var objects []exportedObject
	for _, o := range result.Objects {
		objects = append(objects, exportedObject{o.Object, o.File, o.Incomplete})
	}
	header, headerErr := json.Marshal(exportHeader{c.dir, c.opts, result.Inputs.log, result.Warnings})
	body, err := json.Marshal(objects)
	return slices.Concat(header, []byte("\n"), body), headerErr == nil && err == nil
}

func (p Patch) fields() map[string]any {
	fields := map[string]any{"patch": p.Patch}
	if p.Target != nil {
		fields["target"] = map[string]any{"kind": p.Target.Kind}
	}
	return fields
}

// ImportCache returns the Cache that [Cache.Export] was called on. It reports false if data is no
// export, or if the build would read something else from files.
func ImportCache(data []byte, files fs.FS) (Cache, bool) {
	first, second, _ := bytes.Cut(data, []byte("\n"))
	var header exportHeader
	if json.Unmarshal(first, &header) != nil {
		return Cache{}, false
	}
	result := &Result{Inputs: Inputs{log: header.Inputs}, Warnings: header.Warnings}
	var objects []exportedObject
	if !result.Inputs.Unchanged(files) || json.Unmarshal(second, &objects) != nil {
		return Cache{}, false
	}
	for _, o := range objects {
		result.Objects = append(result.Objects, Object{Unstructured: &unstructured.Unstructured{Object: o.Content}, File: o.File, Incomplete: o.Incomplete})
	}
	return Cache{dir: header.Dir, opts: header.Options, last: outcome{result: result, inputs: result.Inputs, repeatable: true}}, true
}

// HasOptionsOf reports whether two caches remember builds of the same folder, with the same options.
func (c *Cache) HasOptionsOf(other *Cache) bool {
	return c.dir == other.dir && reflect.DeepEqual(c.opts, other.opts)
}
