package install

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	fieldManager = "lockstep-install"
	serveTimeout = time.Minute
)

// Apply applies the objects in order, says on out what became of each, and returns once the
// cluster serves the kinds that they define. Unless force is set, it changes
// nothing if it would overwrite another tool's work, except in the CRDs that leftovers names. CRDs
// that came with Flux are left as they are, and even force takes no version from one.
func Apply(ctx context.Context, c client.Client, objects []*unstructured.Unstructured, force bool, leftovers []string, out io.Writer) error {
	objects, err := withoutFluxs(ctx, c, objects, force, out)
	if err != nil {
		return err
	}
	if !force {
		for _, obj := range objects {
			if _, err := apply(ctx, c, obj, client.DryRunAll); apierrors.IsConflict(err) && !slices.Contains(leftovers, obj.GetName()) {
				return fmt.Errorf("%s is managed by another tool, so nothing was changed; --force-conflicts takes it over: %w",
					ssautils.FmtUnstructured(obj), err)
			}
		}
	}
	for _, obj := range objects {
		outcome, err := applyAndCompare(ctx, c, obj)
		if err != nil {
			return fmt.Errorf("applying %s: %w", ssautils.FmtUnstructured(obj), err)
		}
		fmt.Fprintln(out, ssautils.FmtUnstructured(obj), outcome)
	}

	var missing []string
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, serveTimeout, true, func(context.Context) (done bool, err error) {
		missing, err = unserved(c.RESTMapper(), objects)
		return len(missing) == 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the cluster to serve %s: %w", strings.Join(missing, ", "), err)
	}
	return nil
}

func apply(ctx context.Context, c client.Client, obj *unstructured.Unstructured, option client.ApplyOption) (*unstructured.Unstructured, error) {
	stored := obj.DeepCopy()
	return stored, c.Apply(ctx, client.ApplyConfigurationFromUnstructured(stored), option, client.FieldOwner(fieldManager))
}

// applyAndCompare returns kubectl's word for what the apply has done.
func applyAndCompare(ctx context.Context, c client.Client, obj *unstructured.Unstructured) (string, error) {
	before := &unstructured.Unstructured{}
	before.SetGroupVersionKind(obj.GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(obj), before); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	after, err := apply(ctx, c, obj, client.ForceOwnership)
	if before.GetUID() == "" {
		return "created", err
	}
	for _, version := range []*unstructured.Unstructured{before, after} {
		version.SetManagedFields(nil)
		version.SetResourceVersion("")
		delete(version.Object, "status")
	}
	if reflect.DeepEqual(before, after) {
		return "unchanged", err
	}
	return "configured", err
}

// CheckServed fails, with the remedy, if the cluster lacks one of the CRDs.
func CheckServed(mapper apimeta.RESTMapper, definitions []*unstructured.Unstructured) error {
	missing, err := unserved(mapper, definitions)
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("%s not served: run `lockstep install --crds-only` first", strings.Join(missing, ", "))
	}
	return err
}

// unserved names the kinds that the CRDs among objects define and discovery lacks.
func unserved(mapper apimeta.RESTMapper, objects []*unstructured.Unstructured) ([]string, error) {
	var missing []string
	for _, obj := range objects {
		if !ssautils.IsCRD(obj) {
			continue
		}
		group, _, _ := unstructured.NestedString(obj.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(obj.Object, "spec", "names", "kind")
		_, err := mapper.RESTMapping(schema.GroupKind{Group: group, Kind: kind})
		if apimeta.IsNoMatchError(err) {
			missing = append(missing, kind)
		} else if err != nil {
			return nil, err
		}
	}
	return missing, nil
}
