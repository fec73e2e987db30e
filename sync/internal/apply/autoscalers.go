package apply

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

var (
	specReplicas = fieldpath.MakePathOrDie("spec", "replicas")

	podAutoscaler = autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")
	scaledObject  = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}

	// scalers are the field managers that may scale with no HorizontalPodAutoscaler, as KEDA does
	// while it is paused.
	scalers = regexp.MustCompile(`^keda|scaler`)
)

// A scaleTarget is an object as an autoscaler names it.
type scaleTarget struct {
	kind            schema.GroupKind
	namespace, name string
}

// targetOf returns what an object scales, if it is an autoscaler.
func targetOf(obj *unstructured.Unstructured) (_ scaleTarget, isAutoscaler bool) {
	kind := obj.GroupVersionKind().GroupKind()
	if kind != podAutoscaler.GroupKind() && kind != scaledObject {
		return scaleTarget{}, false
	}
	field := func(name string) string {
		found, _, _ := unstructured.NestedString(obj.Object, "spec", "scaleTargetRef", name)
		return found
	}
	// The defaults are KEDA's.
	target := schema.FromAPIVersionAndKind(cmp.Or(field("apiVersion"), "apps/v1"), cmp.Or(field("kind"), "Deployment"))
	return scaleTarget{target.GroupKind(), obj.GetNamespace(), field("name")}, true
}

func (s *step) asTarget() scaleTarget {
	return scaleTarget{s.ref.GVK.GroupKind(), s.ref.Namespace, s.ref.Name}
}

// An autoscaler is what is known of the one that targets an object.
type autoscaler struct {
	exists bool
	// watched is zero unless a watch will tell when it is gone.
	watched cluster.Ref
}

// hasLostAutoscaler reports whether the autoscaler that an object last had has been deleted.
func (a Applier) hasLostAutoscaler(s *step) bool {
	ref := a.Ledger[s.id].autoscaler.watched
	if _, isDeclared := s.set.autoscalers[s.asTarget()]; isDeclared || ref == (cluster.Ref{}) {
		return false
	}
	_, presence := a.Watches.Lookup(cluster.Owned(ref.GVK), ref)
	return presence != cluster.Present
}

// findAutoscaler looks in the set, in the ledger, and only then in the cluster.
func (a Applier) findAutoscaler(ctx context.Context, s *step) (autoscaler, error) {
	if ref, isDeclared := s.set.autoscalers[s.asTarget()]; isDeclared {
		return autoscaler{exists: true, watched: ref}, nil
	}
	if last := a.Ledger[s.id].autoscaler; last.exists && !a.hasLostAutoscaler(s) {
		return last, nil
	}
	live, err := a.Client.ListAutoscalers(ctx, s.ref.Namespace)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return autoscaler{}, fmt.Errorf("looking for its autoscaler: %w", err)
	}
	for _, obj := range live {
		if target, _ := targetOf(&obj); target == s.asTarget() && obj.GetDeletionTimestamp() == nil {
			found, ref := autoscaler{exists: true}, cluster.RefOf(&obj)
			if _, presence := a.Watches.Lookup(cluster.Owned(ref.GVK), ref); presence == cluster.Present {
				found.watched = ref
			}
			return found, nil
		}
	}
	return autoscaler{}, nil
}

// isScaledBy reports whether the manager that has set an object's count is an autoscaler.
func (a Applier) isScaledBy(ctx context.Context, s *step, o overwrite) (_ bool, err error) {
	if o.isByScale {
		if s.autoscaler, err = a.findAutoscaler(ctx, s); s.autoscaler.exists || err != nil {
			return s.autoscaler.exists, err
		}
	}
	return scalers.MatchString(o.Manager) && !a.Ledger[s.id].autoscaler.exists, nil
}

// keepCount puts the live count into a manifest that has dropped it for an autoscaler's sake. The
// apply would remove a field that only the app has, and the autoscaler takes it only when it scales.
func (a Applier) keepCount(ctx context.Context, s *step) (err error) {
	path := a.countPath(ctx, s)
	if path == nil {
		return nil
	}
	count, _ := lookup(s.live.Object, path)
	if inGit, _ := lookup(s.rendered.Object, path); count == nil || inGit != nil {
		return nil
	}
	isDefault := s.isBuiltIn && count == int64(1)
	if o := a.ownersOf(s); isDefault || !o.isOurs(path) || touches(o.byHand, path) || o.controllerOf(path) != "" {
		return nil
	}
	if s.autoscaler, err = a.findAutoscaler(ctx, s); !s.autoscaler.exists {
		return err
	}
	manifest := decodeManifest(s.manifest)
	if unstructured.SetNestedField(manifest, count, namesOf(path)...) == nil {
		s.manifest = encode(manifest)
	}
	return nil
}

// countPath returns the field that the scale subresource of an object's kind sets, or nil.
func (a Applier) countPath(ctx context.Context, s *step) (path fieldpath.Path) {
	var declared string
	switch crd := s.set.definitions[s.ref.GVK.GroupKind()]; {
	case a.isRelease(): // Helm writes a release's changes.
	case s.isBuiltIn:
		return specReplicas
	case crd != nil:
		declared = cluster.ReplicasPathIn(crd, s.ref.GVK.Version)
	default:
		declared = a.Client.ReplicasPath(ctx, s.ref.GVK)
	}
	for _, name := range strings.Split(declared, ".")[1:] {
		path = append(path, fieldpath.FieldNameElement(name))
	}
	return path
}
