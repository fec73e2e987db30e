package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Family is the kinds of one operator, some of which Lockstep serves in its place. An operator
// runs for all of its kinds or for none, so a family has one owner.
type Family struct {
	// Name is its flag, and Domain is how the groups of its kinds end.
	Name, Domain string
	// Anchor, if set, names the CRD of the kind that all the others refer to.
	Anchor string
}

// HasGroup reports whether an API group is of the family.
func (f Family) HasGroup(group string) bool { return strings.HasSuffix("."+group, "."+f.Domain) }

// Defines reports whether an object is the CRD of one of the family's kinds.
func (f Family) Defines(obj *unstructured.Unstructured) bool {
	return ssautils.IsCRD(obj) && f.HasGroup(schema.ParseGroupResource(obj.GetName()).Group)
}

// DefinitionsIn returns the family's CRDs among some objects.
func (f Family) DefinitionsIn(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool { return !f.Defines(obj) })
}

// CRDs says whose CRDs a cluster has for the kinds of a family that Lockstep serves.
type CRDs struct {
	// Own and Foreign name those that are in Lockstep's form and in another operator's. One that
	// may not be read counts as Lockstep's.
	Own, Foreign []string
	// IsForeign is set if the family is another operator's. If not, the foreign CRDs are left
	// over from a take-over by a release that did not serve their kinds.
	IsForeign bool
}

// ReadCRDs compares the cluster's CRDs with the family's among Lockstep's objects.
func (f Family) ReadCRDs(ctx context.Context, c client.Reader, objects []*unstructured.Unstructured) (CRDs, error) {
	var found CRDs
	for _, ours := range f.DefinitionsIn(objects) {
		if !hasDefaultStatus(ours) {
			continue // Nothing tells its two forms apart.
		}
		var live unstructured.Unstructured
		live.SetGroupVersionKind(ours.GroupVersionKind())
		switch err := c.Get(ctx, client.ObjectKeyFromObject(ours), &live); {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err), err == nil && hasDefaultStatus(&live):
			found.Own = append(found.Own, ours.GetName())
		case err != nil:
			return CRDs{}, fmt.Errorf("reading the CRD %s: %w", ours.GetName(), err)
		default:
			found.Foreign = append(found.Foreign, ours.GetName())
		}
	}
	found.IsForeign = len(found.Foreign) > 0 && !slices.Contains(found.Own, f.Anchor)
	return found, nil
}
