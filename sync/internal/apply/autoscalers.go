package apply

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

var (
	specReplicas = fieldpath.MakePathOrDie("spec", "replicas")

	podAutoscaler = autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")
	scaledObject  = schema.GroupVersionKind{Group: "keda.sh", Version: "v1alpha1", Kind: "ScaledObject"}

	// scalers are the field managers that may scale with no HorizontalPodAutoscaler, as KEDA does
	// while it is paused.
	scalers = regexp.MustCompile(`^keda|scaler`)
)

// A scaleTarget is an object as an autoscaler names it.
type scaleTarget struct {
	kind            schema.GroupKind
	namespace, name string
}

// An autoscaler is what is known of the one that targets an object. It is zero if there is none.
type autoscaler struct {
	ref cluster.Ref
	// reachesZero is set if it may leave the object with no replica.
	reachesZero bool
	// isWatched is set if a watch will tell when it is gone.
	isWatched bool
}

func (a autoscaler) exists() bool { return a != autoscaler{} }

// autoscalerIn reads an autoscaler and its target. Both are zero for any other object.
func autoscalerIn(obj *unstructured.Unstructured) (autoscaler, scaleTarget) {
	field := func(path ...string) any {
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, append([]string{"spec"}, path...)...)
		return value
	}
	found := autoscaler{ref: cluster.RefOf(obj)}
	switch found.ref.GVK.GroupKind() {
	case podAutoscaler.GroupKind():
		isKEDAs := slices.ContainsFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == scaledObject.Kind })
		found.reachesZero = fmt.Sprint(field("minReplicas")) == "0" || isKEDAs
	case scaledObject.GroupKind():
		found.reachesZero = field("minReplicaCount") == nil || fmt.Sprint(field("minReplicaCount")) == "0" ||
			field("idleReplicaCount") != nil || obj.GetAnnotations()["autoscaling.keda.sh/paused-replicas"] == "0"
	default:
		return autoscaler{}, scaleTarget{}
	}
	target := func(name, kedasDefault string) string {
		text, _ := field("scaleTargetRef", name).(string)
		return cmp.Or(text, kedasDefault)
	}
	kind := schema.FromAPIVersionAndKind(target("apiVersion", "apps/v1"), target("kind", "Deployment"))
	return found, scaleTarget{kind.GroupKind(), obj.GetNamespace(), target("name", "")}
}

func (s *step) asTarget() scaleTarget {
	return scaleTarget{s.ref.GVK.GroupKind(), s.ref.Namespace, s.ref.Name}
}

// hasLostAutoscaler reports whether the autoscaler that an object last had has been deleted.
func (a Applier) hasLostAutoscaler(s *step) bool {
	last := a.Ledger[s.id].autoscaler
	return last.isWatched && !s.set.autoscalers[s.asTarget()].exists() && !a.isWatched(last.ref)
}

func (a Applier) isWatched(ref cluster.Ref) bool {
	_, presence := a.Watches.Lookup(cluster.Owned(ref.GVK), ref)
	return presence == cluster.Present
}

// findAutoscaler looks in the set, in the ledger, and only then in the cluster.
func (a Applier) findAutoscaler(ctx context.Context, s *step, toZero bool) (autoscaler, error) {
	fits := func(found autoscaler) bool { return found.exists() && (found.reachesZero || !toZero) }
	if declared := s.set.autoscalers[s.asTarget()]; fits(declared) {
		declared.isWatched = true
		return declared, nil
	}
	if last := a.Ledger[s.id].autoscaler; fits(last) && !a.hasLostAutoscaler(s) {
		return last, nil
	}
	kinds := []schema.GroupVersionKind{podAutoscaler}
	if toZero {
		kinds = append(kinds, scaledObject) // KEDA deletes its HorizontalPodAutoscaler while it is paused.
	}
	for _, kind := range kinds {
		live, err := a.Client.ListAutoscalers(ctx, kind, s.ref.Namespace)
		if err != nil && !apierrors.IsForbidden(err) && !isGone(err) {
			return autoscaler{}, fmt.Errorf("looking for its autoscaler: %w", err)
		}
		for _, obj := range live {
			if found, target := autoscalerIn(&obj); target == s.asTarget() && fits(found) && obj.GetDeletionTimestamp() == nil {
				found.isWatched = a.isWatched(found.ref)
				return found, nil
			}
		}
	}
	return autoscaler{}, nil
}

// isScaledBy reports whether the manager that has set an object's count is an autoscaler.
func (a Applier) isScaledBy(ctx context.Context, s *step, o overwrite) (_ bool, err error) {
	if o.isByScale {
		if s.autoscaler, err = a.findAutoscaler(ctx, s, false); s.autoscaler.exists() || err != nil {
			return s.autoscaler.exists(), err
		}
	}
	return scalers.MatchString(o.Manager) && !a.hasLostAutoscaler(s), nil
}

// leaveUnownedCount is for an object that has been scaled to 0. The scale subresource records no manager
// for that count, nor for any after it. So they are left to an autoscaler that may have set them.
func (a Applier) leaveUnownedCount(ctx context.Context, s *step) (err error) {
	if s.live.GetGeneration() <= 1 {
		return nil
	}
	path := a.countPath(ctx, s)
	if inGit, _ := lookup(s.rendered.Object, path); path == nil || inGit == nil {
		return nil
	}
	owned := a.ownersOf(s)
	if touches(owned.all(), path) {
		return nil
	}
	manifest := decodeManifest(s.manifest)
	f := s.leftField(manifest, path, "")
	if !a.hasReached(s, f) {
		return nil
	}
	if s.autoscaler, err = a.findAutoscaler(ctx, s, true); !s.autoscaler.exists() {
		return err
	}
	f.Manager, f.Reason = s.autoscaler.ref.String(), autoscales
	omit(manifest, path, owned.applied)
	s.left, s.manifest = append(s.left, f), encode(manifest)
	return nil
}

// keepCount puts the live count into a manifest that has dropped it for an autoscaler's sake. The
// apply would remove a field that only the app has, and the autoscaler takes it only when it scales.
func (a Applier) keepCount(ctx context.Context, s *step) (err error) {
	if a.isRelease() {
		return nil // Helm writes a release's changes.
	}
	path := a.countPath(ctx, s)
	count, _ := lookup(s.live.Object, path)
	if inGit, _ := lookup(s.rendered.Object, path); path == nil || count == nil || inGit != nil {
		return nil
	}
	isDefault := s.isBuiltIn && count == int64(1)
	if o := a.ownersOf(s); isDefault || !o.isOurs(path) || touches(o.byHand, path) || o.controllerOf(path) != "" {
		return nil
	}
	if s.autoscaler, err = a.findAutoscaler(ctx, s, false); !s.autoscaler.exists() {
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
