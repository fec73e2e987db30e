package rig

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1beta3 "github.com/fluxcd/notification-controller/api/v1beta3"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	akkav1 "github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	hazelcastv1 "github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// FieldManager owns the fields that tests write.
const FieldManager = "test"

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		v1alpha1.AddToScheme, sourcev1.AddToScheme, kustomizev1.AddToScheme, helmv2.AddToScheme, generatorv1.AddToScheme,
		notificationv1beta3.AddToScheme, receiverv1.AddToScheme, hazelcastv1.AddToScheme, akkav1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme, FieldOwner: FieldManager})
}

// Object names an object of any kind, to be read or waited for.
func (r *Rig) Object(apiVersion, kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetName(name)
	return object
}

// Apply applies a YAML stream on the server, taking over conflicting fields,
// and returns the objects as stored.
func (r *Rig) Apply(manifests string) []*unstructured.Unstructured {
	r.t.Helper()
	objects, err := r.TryApply(manifests)
	require.NoError(r.t, err)
	return objects
}

// TryApply is Apply for manifests that the server may refuse.
func (r *Rig) TryApply(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var document runtime.RawExtension
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return objects, err
		}
		if len(document.Raw) == 0 {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(document.Raw, &object.Object); err != nil {
			return objects, err
		}
		err := r.Client.Apply(r.t.Context(), client.ApplyConfigurationFromUnstructured(placed(r, object)), client.ForceOwnership)
		if err != nil {
			return objects, fmt.Errorf("applying %s: %w", r.identify(object), err)
		}
		objects = append(objects, object)
	}
}

// Create creates the objects, and updates them to what was stored.
func (r *Rig) Create(objects ...client.Object) {
	r.t.Helper()
	for _, object := range objects {
		require.NoError(r.t, r.Client.Create(r.t.Context(), placed(r, object)), "creating %s", r.identify(object))
	}
}

// Get updates object to what is stored.
func (r *Rig) Get(object client.Object) {
	r.t.Helper()
	require.NoError(r.t, r.get(object), "reading %s", r.identify(object))
}

// Exists reports whether object is stored, and if so reads it.
func (r *Rig) Exists(object client.Object) bool {
	r.t.Helper()
	err := r.get(object)
	if apierrors.IsNotFound(err) {
		return false
	}
	require.NoError(r.t, err, "reading %s", r.identify(object))
	return true
}

// Edit reads object, calls change, and sends the difference as a merge patch,
// which cannot conflict with a controller's writes.
func (r *Rig) Edit(object client.Object, change func()) {
	r.t.Helper()
	r.Get(object)
	before, ok := object.DeepCopyObject().(client.Object)
	require.True(r.t, ok)
	change()
	require.NoError(r.t, r.Client.Patch(r.t.Context(), object, client.MergeFrom(before)), "editing %s", r.identify(object))
}

// Delete asks for the deletion of object; [Rig.AwaitGone] waits for it.
func (r *Rig) Delete(object client.Object) {
	r.t.Helper()
	require.NoError(r.t, r.Client.Delete(r.t.Context(), placed(r, object)), "deleting %s", r.identify(object))
}

// RequestReconcile sets the requestedAt annotation as `flux reconcile` does,
// and returns its value. [Rig.Reconcile] also waits for the result.
func (r *Rig) RequestReconcile(object client.Object) string {
	r.t.Helper()
	token := time.Now().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, fluxmeta.ReconcileRequestAnnotation, token)
	err := r.Client.Patch(r.t.Context(), placed(r, object), client.RawPatch(types.MergePatchType, patch))
	require.NoError(r.t, err, "annotating %s", r.identify(object))
	return token
}

// Events returns the events about object.
func (r *Rig) Events(object client.Object) []corev1.Event {
	r.t.Helper()
	var events corev1.EventList
	require.NoError(r.t, r.Client.List(r.t.Context(), &events, client.InNamespace(placed(r, object).GetNamespace()),
		client.MatchingFields{"involvedObject.kind": r.kindOf(object), "involvedObject.name": object.GetName()}))
	return events.Items
}

func (r *Rig) get(object client.Object) error {
	return r.Client.Get(r.t.Context(), client.ObjectKeyFromObject(placed(r, object)), object)
}

// placed puts object into the test's namespace if it needs one and has none.
func placed[O client.Object](r *Rig, object O) O {
	if object.GetNamespace() == "" {
		// An unknown kind is reported by the request that follows.
		if namespaced, _ := r.Client.IsObjectNamespaced(object); namespaced {
			object.SetNamespace(r.Namespace)
		}
	}
	return object
}

func (r *Rig) kindOf(object client.Object) string {
	gvk, err := r.Client.GroupVersionKindFor(object)
	if err != nil {
		return fmt.Sprintf("%T", object)
	}
	return gvk.Kind
}

func (r *Rig) identify(object client.Object) string {
	return r.kindOf(object) + " " + object.GetName()
}
