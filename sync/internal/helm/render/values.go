package render

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Values are a release's, before they are merged. They go to the child in this form because a
// number from a targetPath is an integer, and no encoding of the result would keep that apart.
type Values struct {
	// Inline is JSON.
	Inline     []byte
	References []meta.ValuesReference
	// ConfigMaps and Secrets have the entries of those that exist, by name.
	ConfigMaps, Secrets map[string]map[string]string
}

// Merge gives what Flux would, and so the same digest. Its error quotes no value.
func (v Values) Merge(ctx context.Context) (map[string]any, error) {
	var inline map[string]any
	if yaml.Unmarshal(v.Inline, &inline) != nil {
		return nil, errors.New("spec.values is not a map")
	}
	merged, err := chartutil.ChartValuesFromReferences(ctx, logr.Discard(), reader{values: v}, "", inline, v.References...)
	failure, isAboutReference := errors.AsType[*chartutil.ErrValuesReference](err)
	if !isAboutReference {
		return merged, err
	}
	cause := "is not a YAML map"
	switch {
	case errors.Is(failure.Reason, chartutil.ErrResourceNotFound), errors.Is(failure.Reason, chartutil.ErrKeyNotFound):
		cause = "does not exist"
	case errors.Is(failure.Reason, chartutil.ErrValueMerge):
		cause = "cannot be parsed as for `helm --set`; check targetPath, or set `literal: true` to take it as one string"
	}
	return nil, fmt.Errorf("spec.valuesFrom: the key %s of %s %s %s", failure.Key, failure.Kind, failure.Name.Name, cause)
}

// reader serves what has been read already. Get is all that chartutil calls.
type reader struct {
	client.Client
	values Values
}

func (r reader) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	var entries map[string]string
	var exists bool
	switch obj := obj.(type) {
	case *corev1.ConfigMap:
		obj.Data, exists = r.values.ConfigMaps[key.Name]
	case *corev1.Secret:
		entries, exists = r.values.Secrets[key.Name]
		obj.Data = make(map[string][]byte, len(entries))
		for name, value := range entries {
			obj.Data[name] = []byte(value)
		}
	}
	if !exists {
		return apierrors.NewNotFound(corev1.Resource(""), key.Name)
	}
	return nil
}
