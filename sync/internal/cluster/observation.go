package cluster

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Hash is a SHA-256 sum.
type Hash [sha256.Size]byte

// Observation is all that Lockstep keeps of a live object.
type Observation struct {
	UID types.UID
	// Release is the Owner too, unless the object is shared with a Kustomization.
	Owner, Release Owner
	Generation     int64
	// Fingerprint stays the same for as long as the object cannot have drifted.
	Fingerprint Hash
	Health      health.Verdict
	// DeletedAt is zero unless the object is terminating.
	DeletedAt time.Time
	// Finalizers lists those that keep a terminating object.
	Finalizers string
	// Spared is set if a mark keeps it from being pruned, and Disposable if that needs no approval.
	Spared, Disposable bool
	// ActiveSpec identifies the spec, apart from its times and whether it is Suspended. See [HasActiveSpec].
	ActiveSpec Hash
	Suspended  bool
	// Expires is set for an object that the cluster removes once it has finished.
	Expires bool
}

// KeepsSpecOf is true of an app or a source that has nothing more to do than an earlier version had.
func (o Observation) KeepsSpecOf(earlier Observation) bool {
	return o.ActiveSpec != Hash{} && o.ActiveSpec == earlier.ActiveSpec && o.Suspended == earlier.Suspended
}

// Spent reports whether the object has done its work, so that its disappearance
// is no drift.
func (o Observation) Spent() bool {
	return o.Expires && o.Health.State != health.Progressing
}

// Observe reduces an object. It gives the same answer for a whole object as for
// what a watch of its kind delivers.
func Observe(obj *unstructured.Unstructured) Observation {
	if !hasStatus(obj.GroupVersionKind()) {
		return observeMetadata(obj)
	}
	o := observeMetadata(obj)
	o.Fingerprint, o.Health, o.Expires = ContentHash(obj), health.Of(obj), health.Expires(obj)
	if HasActiveSpec(obj.GroupVersionKind()) {
		spec, _ := obj.Object["spec"].(map[string]any)
		spec = maps.Clone(spec)
		for _, field := range []string{"suspend", "interval", "retryInterval", "timeout"} {
			delete(spec, field)
		}
		encoded, _ := json.Marshal(spec) // It came from JSON.
		o.ActiveSpec, o.Suspended = sha256.Sum256(encoded), mark.Suspended(obj)
	}
	return o
}

// HasActiveSpec is true of the kinds of apps and of sources.
func HasActiveSpec(gvk schema.GroupVersionKind) bool {
	return slices.Contains([]string{"kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io", "source.toolkit.fluxcd.io"}, gvk.Group)
}

// observeMetadata takes each new version for possible drift, which suits kinds
// without a status: nothing else writes to them.
func observeMetadata(obj metav1.Object) Observation {
	o := Observation{
		UID:         obj.GetUID(),
		Owner:       OwnerOf(obj),
		Release:     ReleaseOf(obj),
		Generation:  obj.GetGeneration(),
		Fingerprint: VersionOf(obj),
		Health:      health.Verdict{State: health.Healthy},
		Spared:      mark.Spared(obj),
		Disposable:  mark.Disposable(obj),
	}
	if o.Owner.Kind == ReleaseKind {
		o.Spared = o.Spared || mark.KeptByHelm(obj)
	}
	if at := obj.GetDeletionTimestamp(); at != nil {
		o.DeletedAt, o.Finalizers = at.UTC(), FinalizersOf(obj)
		o.Health = health.Verdict{State: health.Progressing, Message: "Resource scheduled for deletion"}
	}
	return o
}

// FinalizersOf lists an object's finalizers for a message. A Namespace has more in its spec.
func FinalizersOf(obj metav1.Object) string {
	var inSpec []string
	if whole, ok := obj.(*unstructured.Unstructured); ok && whole.GroupVersionKind().GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		inSpec, _, _ = unstructured.NestedStringSlice(whole.Object, "spec", "finalizers")
	}
	return strings.Join(slices.Concat(obj.GetFinalizers(), inSpec), ", ")
}

// VersionOf is an object's fingerprint under a watch of its metadata.
func VersionOf(obj metav1.Object) Hash { return sha256.Sum256([]byte(obj.GetResourceVersion())) }

// hasStatus is false only for built-in kinds known to lack one. A custom kind
// can hold a status without declaring the subresource.
func hasStatus(gvk schema.GroupVersionKind) bool {
	builtIn, ok := scheme.Scheme.AllKnownTypes()[gvk]
	if !ok || builtIn.Kind() != reflect.Struct {
		return true
	}
	_, ok = builtIn.FieldByName("Status")
	return ok
}

// rolloutCounter is written by the Deployment controller after each change.
const rolloutCounter = "deployment.kubernetes.io/revision"

// ContentHash covers what can drift: labels, annotations, and everything
// outside metadata and status.
func ContentHash(obj *unstructured.Unstructured) Hash {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, obj.GetLabels())
	maps.Copy(annotations, obj.GetAnnotations())
	delete(annotations, rolloutCounter)

	content := maps.Clone(obj.Object)
	delete(content, "status")
	content["metadata"] = []map[string]string{labels, annotations}

	encoded, err := json.Marshal(content)
	if err != nil {
		// What was decoded from JSON always encodes. If not, each version is drift.
		encoded = []byte(obj.GetResourceVersion())
	}
	return sha256.Sum256(encoded)
}
