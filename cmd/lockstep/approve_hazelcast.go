package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/controller-runtime/pkg/client"

	hazelcastv1 "github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

const hazelcastPrefix = "hazelcast/"

// approveLoss releases the stop or restart that a Hazelcast holds.
func (f *approveFlags) approveLoss(ctx context.Context, c client.Client, key client.ObjectKey, out io.Writer) error {
	var hz hazelcastv1.Hazelcast
	if err := c.Get(ctx, key, &hz); err != nil {
		return err
	}
	set := hz.Status.HeldSet
	switch {
	case set == "", hz.Status.ObservedGeneration != hz.Generation:
		return errors.New("it holds no stop or restart")
	case f.set != "" && f.set != set:
		return fmt.Errorf("what it holds now has the set %s, not %s", set, f.set)
	}
	fmt.Fprintln(out, hz.Status.Message)
	if f.dryRun {
		return nil
	}
	return storeApproval(ctx, c, &hz, hazelcastv1.ApprovalAnnotation, set, out)
}
