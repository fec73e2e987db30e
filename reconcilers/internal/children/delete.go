package children

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Delete deletes the object that was read, and not one that was created under its name
// since.
func (c *Client) Delete(ctx context.Context, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	err := c.client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// DeleteIfControlled deletes a listed child that is no longer wanted. One without a
// controller stays: a user may have copied the labels to an object of their own.
func (c *Client) DeleteIfControlled(ctx context.Context, owner, child client.Object) error {
	id, err := c.watch(ctx, child)
	if err != nil || metav1.GetControllerOf(child) == nil {
		return err
	}
	c.recordApply(owner, id, lastApply{})
	return c.Delete(ctx, child)
}

// DeleteByName deletes the child of that name, if it exists and is the owner's. It
// needs no watch.
func (c *Client) DeleteByName(ctx context.Context, owner, child client.Object) error {
	if err := c.live.Get(ctx, client.ObjectKeyFromObject(child), child); err != nil || !c.Owns(owner, child) {
		return client.IgnoreNotFound(err)
	}
	return c.Delete(ctx, child)
}
