package install

import (
	"context"
	"fmt"
	"io"
	"slices"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
)

// withoutFluxs drops the CRDs that are to stay as Flux has installed them.
func withoutFluxs(ctx context.Context, c client.Reader, objects []*unstructured.Unstructured, force bool, out io.Writer) (ours []*unstructured.Unstructured, err error) {
	var hasFlux bool
	if force {
		if hasFlux, err = flux.IsInstalled(ctx, c); err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	for _, obj := range objects {
		live := &unstructured.Unstructured{}
		if live.SetGroupVersionKind(obj.GroupVersionKind()); IsOfFlux(obj) {
			if err := c.Get(ctx, client.ObjectKeyFromObject(obj), live); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("reading the CRD %s: %w", obj.GetName(), err)
			}
		}
		switch {
		case live.GetUID() == "" || !staysFluxs(live, obj, force, hasFlux):
			ours = append(ours, obj)
		case !versionsOf(live).IsSuperset(versionsOf(obj)):
			fmt.Fprintf(out, "%s is left to Flux; Lockstep can serve its kind once it has the version %s\n", ssautils.FmtUnstructured(obj), KindOf(obj).Version)
		case force:
			fmt.Fprintln(out, ssautils.FmtUnstructured(obj), "is left to Flux, which may need it as it is")
		}
	}
	return ours, nil
}

// staysFluxs reports whether a live CRD is to be left in place of Lockstep's.
func staysFluxs(live, ours *unstructured.Unstructured, force, hasFlux bool) bool {
	isOptional := flux.ControllerOfOptional(ours.GetName()) != ""
	isForeign := isOptional && flux.IsForeign(live)
	switch {
	case !isOptional && !versionsOf(live).IsSuperset(versionsOf(ours)):
		return false // Lockstep cannot run with it, and the apply says what is in the way.
	case force:
		// Objects may be stored in another version, or written in it in Git.
		return isForeign && hasFlux || !versionsOf(ours).IsSuperset(versionsOf(live))
	default:
		return isForeign || !hasManager(live, fieldManager) || hasManager(live, flux.Kustomize) || hasManager(live, "flux")
	}
}

func hasManager(obj metav1.Object, manager string) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
}

func versionsOf(crd *unstructured.Unstructured) sets.Set[string] {
	names := sets.New[string]()
	for _, version := range typed(crd).Spec.Versions {
		names.Insert(version.Name)
	}
	return names
}
