package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// FieldManager is that of a Kustomization's objects.
const FieldManager = "kustomize-controller"

// requestTimeout is a little over the API server's own.
const requestTimeout = 70 * time.Second

const maxPods = 200

// Client makes requests under one identity.
//
// A NotFound error from it always speaks of an object. A kind or version that
// is not served gives an error that satisfies meta.IsNoMatchError.
type Client struct {
	*Cluster
	// User is the impersonated user, or empty.
	User string

	// FieldManager and Propagation are for its writes and its deletions.
	FieldManager string
	Propagation  metav1.DeletionPropagation

	api       dynamic.Interface
	transport http.RoundTripper
}

// Get reads an object.
func (c *Client) Get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	return c.request(ctx, ref, func(ctx context.Context, resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		defer func(began time.Time) { c.pace.note(time.Since(began)) }(time.Now())
		return resource.Get(ctx, ref.Name, metav1.GetOptions{})
	})
}

// GetAnyVersion reads an object even if its kind has dropped ref's version.
func (c *Client) GetAnyVersion(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	obj, err := c.Get(ctx, ref)
	if !apimeta.IsNoMatchError(err) {
		return obj, err
	}
	if err := c.forgetDiscovery(); err != nil {
		return nil, err
	}
	if ref.GVK, err = c.preferredVersion(ref.GVK.GroupKind()); err != nil {
		return nil, err
	}
	return c.Get(ctx, ref)
}

// ListPods returns the first pods of a selection.
func (c *Client) ListPods(ctx context.Context, namespace string, selection metav1.ListOptions) ([]corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	selection.Limit = maxPods
	list, err := c.api.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace).List(ctx, selection)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &pods)
	return pods.Items, err
}

// Apply applies a manifest on the server side, and wins every conflict.
func (c *Client) Apply(ctx context.Context, ref Ref, manifest []byte) (*unstructured.Unstructured, error) {
	return c.patch(ctx, ref, types.ApplyPatchType, manifest, metav1.PatchOptions{Force: new(true)})
}

// DryRun returns what Apply would store. An object that Apply would create has
// no resource version.
func (c *Client) DryRun(ctx context.Context, ref Ref, manifest []byte) (*unstructured.Unstructured, error) {
	return c.patch(ctx, ref, types.ApplyPatchType, manifest, metav1.PatchOptions{Force: new(true), DryRun: []string{metav1.DryRunAll}})
}

// DryRunCreate returns what creating an object would be refused with.
func (c *Client) DryRunCreate(ctx context.Context, ref Ref, manifest []byte) error {
	_, err := c.dryRunCreate(ctx, ref, manifest, ref.Name)
	return err
}

// DryRunTwin returns what a manifest would create under another name.
func (c *Client) DryRunTwin(ctx context.Context, ref Ref, manifest []byte) (*unstructured.Unstructured, error) {
	const maxPrefix, randomLength = 40, 8 // A CronJob's name has at most 52 characters.
	return c.dryRunCreate(ctx, ref, manifest, ref.Name[:min(len(ref.Name), maxPrefix)]+rand.String(randomLength))
}

func (c *Client) dryRunCreate(ctx context.Context, ref Ref, manifest []byte, name string) (*unstructured.Unstructured, error) {
	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(manifest); err != nil {
		return nil, err
	}
	obj.SetName(name)
	return c.request(ctx, ref, func(ctx context.Context, resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Create(ctx, &obj, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: c.FieldManager})
	})
}

// DryRunJSONPatch returns what JSONPatch would store.
func (c *Client) DryRunJSONPatch(ctx context.Context, ref Ref, patch []byte) (*unstructured.Unstructured, error) {
	return c.patch(ctx, ref, types.JSONPatchType, patch, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
}

// MayPatch tells a refusal by a webhook from a lack of rights. It is false if that cannot be learnt.
func (c *Client) MayPatch(ctx context.Context, ref Ref) bool {
	mapping, err := c.mapping(ref.GVK)
	if err != nil {
		return false
	}
	review := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"resourceAttributes": map[string]any{
		"verb": "patch", "group": ref.GVK.Group, "resource": mapping.Resource.Resource, "namespace": ref.Namespace, "name": ref.Name,
	}}}}
	review.SetGroupVersionKind(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"))
	review, err = c.request(ctx, RefOf(review), func(ctx context.Context, resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Create(ctx, review, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}) // So an observer may ask too.
	})
	if err != nil {
		return false
	}
	allowed, _, _ := unstructured.NestedBool(review.Object, "status", "allowed")
	return allowed
}

// ListAutoscalers returns those of one kind in a namespace. It asks as Lockstep itself,
// since an app needs no right to them to have its objects scaled.
func (c *Cluster) ListAutoscalers(ctx context.Context, kind schema.GroupVersionKind, namespace string) ([]unstructured.Unstructured, error) {
	mapping, mappingErr := c.mapping(kind)
	own, err := c.As("")
	if err := cmp.Or(mappingErr, err); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := own.api.Resource(mapping.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// JSONPatch edits an object.
func (c *Client) JSONPatch(ctx context.Context, ref Ref, patch []byte) (*unstructured.Unstructured, error) {
	return c.patch(ctx, ref, types.JSONPatchType, patch, metav1.PatchOptions{})
}

// Annotate edits exactly the version of the object that was read, and fails with a conflict if
// there has been another since.
func (c *Client) Annotate(ctx context.Context, obj *unstructured.Unstructured, key, value string) (*unstructured.Unstructured, error) {
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ResourceVersion: obj.GetResourceVersion(), Annotations: map[string]string{key: value}}})
	if err != nil {
		return nil, err
	}
	return c.patch(ctx, RefOf(obj), types.MergePatchType, patch, metav1.PatchOptions{})
}

// Delete deletes exactly the version of the object that was read, and fails
// with a conflict if there has been another since.
func (c *Client) Delete(ctx context.Context, obj *unstructured.Unstructured) error {
	ref := RefOf(obj)
	_, err := c.request(ctx, ref, func(ctx context.Context, resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return nil, resource.Delete(ctx, ref.Name, metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())},
			PropagationPolicy: new(c.Propagation),
		})
	})
	return err
}

func (c *Client) patch(ctx context.Context, ref Ref, patchType types.PatchType, patch []byte, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	options.FieldManager = c.FieldManager
	return c.request(ctx, ref, func(ctx context.Context, resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Patch(ctx, ref.Name, patchType, patch, options)
	})
}

type call func(context.Context, dynamic.ResourceInterface) (*unstructured.Unstructured, error)

func (c *Client) request(ctx context.Context, ref Ref, send call) (*unstructured.Unstructured, error) {
	mapping, err := c.mapping(ref.GVK)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer kube.ReleaseWorkerAfter(ctx, c.pace.patience())()

	obj, err := send(ctx, c.api.Resource(mapping.Resource).Namespace(ref.Namespace))
	if isUnknownRoute(err) {
		return nil, errors.Join(
			&apimeta.NoKindMatchError{GroupKind: ref.GVK.GroupKind(), SearchedVersions: []string{ref.GVK.Version}},
			c.forgetDiscovery(),
		)
	}
	return obj, err
}

// isUnknownRoute tells a 404 for a path that is not served from a 404 for an
// object: only the second is a Status that names what is missing.
func isUnknownRoute(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) {
		return false
	}
	details := status.ErrStatus.Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
