package helm

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// keepSuspension edits an object that Helm is about to update, if that would undo a suspension by hand.
// As under a Kustomization, one holds until someone resumes it, or until the chart changes that field.
func (c *client) keepSuspension(original, target *resource.Info) error {
	manifest := objectOf(target)
	if !mayResumeUnasked(objectOf(original), manifest, c.Options) {
		return nil
	}
	live, err := c.api.Get(c.ctx, refOf(target))
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil, !mark.Suspended(live):
		return err
	case c.ServerSide:
		// To apply the live value would make it the chart's too.
		unstructured.RemoveNestedField(manifest.Object, "spec", "suspend")
		return nil
	default:
		return unstructured.SetNestedField(manifest.Object, true, "spec", "suspend")
	}
}

// mayResumeUnasked reports whether writing a manifest would end a suspension, although it says the
// same of that as the last revision's.
func mayResumeUnasked(last, next *unstructured.Unstructured, o Options) bool {
	was, wasSet, _ := unstructured.NestedBool(last.Object, "spec", "suspend")
	is, isSet, _ := unstructured.NestedBool(next.Object, "spec", "suspend")
	isOverwritten := isSet || o.Replace && !o.ServerSide
	return mark.HasBrake(next) && isOverwritten && !is && !was && isSet == wasSet
}
