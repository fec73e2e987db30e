package helm

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	establishTimeout = time.Minute
	discoveryPoll    = 50 * time.Millisecond
)

// applyCRDs writes those of the folder crds, and waits until they are served. Nothing ever deletes them.
func (r Release) applyCRDs(ctx context.Context, crds []kustomize.Object, o Options) error {
	var written []kustomize.Object
	for _, crd := range crds {
		isWritten, err := r.applyCRD(ctx, refOfCRD(crd), crd.DeepCopy(), o.ReplaceCRDs)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", crd.File, refOfCRD(crd), err)
		} else if isWritten {
			written = append(written, crd)
		}
	}
	for _, crd := range written {
		if err := r.awaitServed(ctx, crd, o.Tasks); err != nil {
			return fmt.Errorf("waiting for the cluster to serve %s: %w", refOfCRD(crd), err)
		}
	}
	return nil
}

func (r Release) applyCRD(ctx context.Context, ref cluster.Ref, crd *unstructured.Unstructured, replace bool) (isWritten bool, _ error) {
	if !replace {
		if _, err := r.Client.Get(ctx, ref); !apierrors.IsNotFound(err) {
			return false, err
		}
	}
	crd.SetNamespace("")
	manifest, err := crd.MarshalJSON()
	if err == nil {
		_, err = r.Client.Apply(ctx, ref, manifest)
	}
	return err == nil, err
}

// awaitServed also waits for discovery, which lags behind an established CRD and cannot be watched.
func (r Release) awaitServed(ctx context.Context, crd kustomize.Object, tasks *kube.Tasks) error {
	isEstablished := func(live *unstructured.Unstructured) bool {
		return live != nil && health.Of(live).State == health.Healthy
	}
	if _, err := await(ctx, r.Client, tasks, refOfCRD(crd), establishTimeout, isEstablished); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, discoveryPoll, establishTimeout, true, func(context.Context) (bool, error) {
		_, err := r.Client.Mapper().RESTMapping(apply.DefinedKind(crd.Unstructured))
		return err == nil, nil
	})
}

func refOfCRD(crd kustomize.Object) cluster.Ref {
	return cluster.Ref{GVK: crd.GroupVersionKind(), Name: crd.GetName()}
}
