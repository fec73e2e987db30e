package children

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Delete deletes the object that was read, and no later namesake.
func (k *Keeper) Delete(ctx context.Context, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	err := k.client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// Discard deletes a listed child that is no longer wanted. One without a
// controller stays: a user may have copied the labels to an object of their own.
func (k *Keeper) Discard(ctx context.Context, owner, child client.Object) error {
	id, err := k.watch(ctx, child)
	if err != nil || metav1.GetControllerOf(child) == nil {
		return err
	}
	k.keepReceipt(owner, id, receipt{})
	return k.Delete(ctx, child)
}

// Remove deletes the child of that name, if it exists and is the owner's. It
// needs no watch.
func (k *Keeper) Remove(ctx context.Context, owner, child client.Object) error {
	if err := k.live.Get(ctx, client.ObjectKeyFromObject(child), child); err != nil || !k.Owns(owner, child) {
		return client.IgnoreNotFound(err)
	}
	return k.Delete(ctx, child)
}
