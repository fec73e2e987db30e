package children

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonNameTaken   = "NameTaken"
	reasonRefused     = "ChildRefused"
	reasonTerminating = "ChildTerminating"
)

// Apply makes child exist, and then fills it in as it is stored. A child with a
// namespace and no owner reference gets one. A refusal stalls the owner: nothing
// is ever deleted to get past it.
func (c *Client) Apply(ctx context.Context, owner, child client.Object) error {
	id, err := c.watch(ctx, child)
	if err != nil {
		return err
	}
	manifest, err := c.manifestOf(owner, child)
	if err != nil {
		return err
	}
	encoded, err := manifest.MarshalJSON()
	if err != nil {
		return err
	}
	digest, key := sha256.Sum256(encoded), client.ObjectKeyFromObject(child)

	last, known := c.lastApplyOf(owner, id)
	cached := c.cache.Get(ctx, key, child) == nil && c.Owns(owner, child)
	if cached && last == (lastApply{digest, child.GetResourceVersion()}) {
		return nil
	}
	if !cached || !known {
		if err := c.checkOwnership(ctx, owner, child, id); err != nil {
			return err
		}
	}
	if child.GetUID() != "" && child.GetNamespace() != "" && len(child.GetOwnerReferences()) == 0 {
		if err := c.checkMayAdopt(ctx, owner); err != nil {
			return err
		}
	}

	err = c.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.ForceOwnership)
	if apierrors.IsInvalid(err) {
		return lifecycle.Stall(reasonRefused, "%v", err)
	} else if err != nil {
		return fmt.Errorf("applying %s %s: %w", id.kind, id.name, err)
	}
	c.recordApply(owner, id, lastApply{digest, manifest.GetResourceVersion()})
	reset(child)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, child)
}

func (c *Client) manifestOf(owner, child client.Object) (*unstructured.Unstructured, error) {
	marks := c.LabelsOf(owner)
	if child.GetNamespace() == "" {
		marks[NamespaceLabel] = owner.GetNamespace()
	} else if len(child.GetOwnerReferences()) == 0 {
		if err := controllerutil.SetControllerReference(owner, child, c.client.Scheme()); err != nil {
			return nil, err
		}
	}
	child.SetLabels(labels.Merge(child.GetLabels(), marks))

	kind, err := c.client.GroupVersionKindFor(child)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(child)
	delete(fields, "status")
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(kind)
	return manifest, err
}

// checkOwnership makes sure that the child's name is free or the owner's.
func (c *Client) checkOwnership(ctx context.Context, owner, child client.Object, id childID) error {
	key := client.ObjectKeyFromObject(child)
	reset(child)
	switch err := c.live.Get(ctx, key, child); {
	case err != nil:
		return client.IgnoreNotFound(err)
	case !c.Owns(owner, child):
		return lifecycle.Stall(reasonNameTaken, "%s %s exists and belongs to something else; rename one of them", id.kind, id.name)
	case child.GetDeletionTimestamp() != nil:
		return lifecycle.Wait(reasonTerminating, "waiting for the old %s %s to go", id.kind, id.name)
	default:
		return c.takeOverFields(ctx, child)
	}
}

// checkMayAdopt makes sure that an owner is not on its way out. The garbage collector may have
// just orphaned its child, and would delete one that referred to it again.
func (c *Client) checkMayAdopt(ctx context.Context, owner client.Object) error {
	latest := owner.DeepCopyObject().(client.Object)
	reset(latest)
	if err := c.live.Get(ctx, client.ObjectKeyFromObject(owner), latest); client.IgnoreNotFound(err) != nil {
		return err
	}
	if latest.GetUID() != owner.GetUID() || latest.GetDeletionTimestamp() != nil {
		return lifecycle.ErrNotKnownYet
	}
	return nil
}

// takeOverFields takes over the fields of a child that another operator made, so that
// the first apply removes those that are no longer wanted.
func (c *Client) takeOverFields(ctx context.Context, child client.Object) error {
	managers := sets.New[string]()
	for _, entry := range child.GetManagedFields() {
		if entry.Subresource == "" {
			managers.Insert(entry.Manager)
		}
	}
	if managers.Has(lifecycle.FieldOwner) {
		return nil
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(child, managers, lifecycle.FieldOwner)
	if err != nil || patch == nil {
		return err
	}
	return c.client.Patch(ctx, child, client.RawPatch(types.JSONPatchType, patch))
}

// Owns reports whether child refers to owner, or has its labels.
func (c *Client) Owns(owner, child client.Object) bool {
	isOwner := func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() }
	// A cluster-wide child of another operator's lacks the namespace label.
	namespace := cmp.Or(c.ownerOf(child).Namespace, owner.GetNamespace())
	return slices.ContainsFunc(child.GetOwnerReferences(), isOwner) ||
		namespace == owner.GetNamespace() && c.LabelsOf(owner).AsSelector().Matches(labels.Set(child.GetLabels()))
}

func (c *Client) ownerOf(child client.Object) types.NamespacedName {
	marks := child.GetLabels()
	return types.NamespacedName{Namespace: cmp.Or(child.GetNamespace(), marks[NamespaceLabel]), Name: marks[c.options.OwnerLabel]}
}

// reset empties an object, because decoding into it would keep what the answer lacks.
func reset(obj client.Object) { reflect.ValueOf(obj).Elem().SetZero() }
