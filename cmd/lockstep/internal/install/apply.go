package install

import (
	"context"
	"fmt"
	"io"
	"io/fs"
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

// Apply applies the objects in order, names each on out, and returns once the
// cluster serves the kinds that they define. Unless force is set, it changes
// nothing if it would overwrite another tool's work, such as Flux's own CRDs.
func Apply(ctx context.Context, c client.Client, objects []*unstructured.Unstructured, force bool, out io.Writer) error {
	apply := func(obj *unstructured.Unstructured, options ...client.ApplyOption) error {
		options = append(options, client.FieldOwner(fieldManager))
		return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), options...)
	}
	if !force {
		for _, obj := range objects {
			if err := apply(obj, client.DryRunAll); apierrors.IsConflict(err) {
				return fmt.Errorf("%s is managed by another tool, so nothing was changed; --force-conflicts takes it over: %w",
					ssautils.FmtUnstructured(obj), err)
			}
		}
	}
	for _, obj := range objects {
		if err := apply(obj, client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s: %w", ssautils.FmtUnstructured(obj), err)
		}
		fmt.Fprintln(out, ssautils.FmtUnstructured(obj), "applied")
	}

	var missing []string
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, serveTimeout, true, func(context.Context) (done bool, err error) {
		missing, err = unserved(c.RESTMapper(), objects)
		return len(missing) == 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the cluster to serve %s: %w", strings.Join(missing, ", "), err)
	}
	return nil
}

// CheckServed fails, with the remedy, if the cluster lacks one of the CRDs.
func CheckServed(mapper apimeta.RESTMapper, sets ...fs.FS) error {
	definitions, err := Definitions(sets...)
	if err != nil {
		return err
	}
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
