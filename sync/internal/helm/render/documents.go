package render

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// Objects reads a file as Helm does when it applies one: a repeated key counts the last time, and
// a List stands for its items. Each object has the file's name.
func Objects(file, text string) (objects []kustomize.Object, _ error) {
	documents := releaseutil.SplitManifests(text)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	for _, key := range keys {
		var content map[string]any
		err := utilyaml.Unmarshal([]byte(documents[key]), &content)
		if err == nil && len(content) > 0 {
			objects, err = appendObject(objects, file, &unstructured.Unstructured{Object: content})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return objects, nil
}

func appendObject(objects []kustomize.Object, file string, obj *unstructured.Unstructured) (_ []kustomize.Object, err error) {
	switch {
	case obj.GetKind() == "" || obj.GetAPIVersion() == "":
		return nil, errors.New("an object lacks its kind or its apiVersion")
	case !strings.HasSuffix(obj.GetKind(), "List") || !obj.IsList() && obj.GetName() != "":
		return append(objects, kustomize.Object{Unstructured: obj, File: file}), nil
	}
	items, _ := obj.Object["items"].([]any)
	for _, item := range items {
		content, _ := item.(map[string]any)
		if objects, err = appendObject(objects, file, &unstructured.Unstructured{Object: content}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// IsHook reports whether Helm creates an object at some event, and not as a part of the release.
func IsHook(obj *unstructured.Unstructured) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "annotations", release.HookAnnotation)
	return found
}

// SetMetadata adds labels or annotations. It leaves the others as they are, even those that are
// no strings, for the API server to refuse.
func SetMetadata(obj *unstructured.Unstructured, field string, pairs map[string]string) {
	metadata, isMap := obj.Object["metadata"].(map[string]any)
	if !isMap || len(pairs) == 0 {
		return
	}
	merged, isMap := metadata[field].(map[string]any)
	if !isMap {
		merged = map[string]any{}
	}
	for key, value := range pairs {
		merged[key] = value
	}
	metadata[field] = merged
}

func documentsOf(objects []kustomize.Object) ([]Document, error) {
	documents := make([]Document, len(objects))
	for i, obj := range objects {
		text, err := yaml.Marshal(obj.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", obj.File, err)
		}
		if bytes.HasSuffix(text, []byte("\n\n")) {
			// Helm adds an empty line to each document, which would become a part of its last string.
			text = append(text, "# End of the string\n"...)
		}
		documents[i] = Document{Path: obj.File, YAML: string(text), IsHook: IsHook(obj.Unstructured)}
	}
	return documents, nil
}

// definitionsOf returns the CRDs in the folders crds. It adds what they define to the cluster's
// API versions, since they will be there before anything is applied.
func definitionsOf(loaded *chart.Chart, request Request) ([]Document, common.VersionSet, error) {
	var definitions []kustomize.Object
	versions := request.APIVersions
	for _, file := range loaded.CRDObjects() {
		objects, err := Objects(file.Filename, string(file.File.Data))
		if err != nil {
			return nil, nil, plain("%v", err)
		}
		for _, obj := range objects {
			var crd apiextensionsv1.CustomResourceDefinition
			if obj.GetKind() != "CustomResourceDefinition" {
				continue
			} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &crd); err != nil {
				return nil, nil, plain("%s: %v", obj.File, err)
			}
			for _, version := range crd.Spec.Versions {
				versions = append(versions, path.Join(crd.Spec.Group, version.Name), path.Join(crd.Spec.Group, version.Name, crd.Spec.Names.Kind))
			}
			SetMetadata(obj.Unstructured, "labels", request.PostRenderer.Labels)
			definitions = append(definitions, obj)
		}
	}
	documents, err := documentsOf(definitions)
	return documents, versions, err
}
