package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// podsGoneAnnotation wakes Kubernetes' namespace controller, which does not watch pods. Having
// found some, it sleeps for half their grace period: five minutes for a Hazelcast member.
const podsGoneAnnotation = "lockstep.gitops/pods-gone"

// Remove takes an environment a step towards its end, and reports whether it is
// there. It acts as Lockstep, since the author's rights may be gone first, and
// deletes only what has this environment's labels.
func (b *Builder) Remove(ctx context.Context, preview *v1alpha1.Preview, number int) (bool, error) {
	c, err := b.as("")
	if err != nil {
		return false, err
	}
	beside := metav1.ObjectMeta{Namespace: preview.Namespace, Name: Name(preview, number)}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: beside.Name}}
	// The Kustomization goes first, or it would put things back.
	for _, obj := range []client.Object{
		&kustomizev1.Kustomization{ObjectMeta: beside},
		&corev1.ServiceAccount{ObjectMeta: beside},
		namespace,
	} {
		if gone, err := remove(ctx, c, obj, ownerLabels(preview, number)); !gone {
			return false, cmp.Or(err, hastenTermination(ctx, c, preview, namespace))
		}
	}
	err = removeSources(ctx, c, preview, number, "")
	if isForeign := namespace.UID != "" && !ownerLabels(preview, number).AsSelector().Matches(labels.Set(namespace.Labels)); !isForeign {
		err = errors.Join(err, removeHelmCharts(ctx, c, namespace.Name))
	}
	return err == nil, err
}

// hastenTermination lets the releases of a terminating namespace go, and wakes the namespace
// controller once no pod is left.
func hastenTermination(ctx context.Context, c client.Client, preview *v1alpha1.Preview, namespace *corev1.Namespace) error {
	if namespace.DeletionTimestamp == nil {
		return nil
	}
	if err := dropReleases(ctx, c, namespace.Name); err != nil {
		return err
	}
	if metav1.HasAnnotation(namespace.ObjectMeta, podsGoneAnnotation) {
		return checkProgress(preview, namespace, nil)
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods, client.InNamespace(namespace.Name), client.Limit(1)); err != nil {
		return err
	}
	if len(pods.Items) > 0 {
		return checkProgress(preview, namespace, []string{"pod " + pods.Items[0].Name + " has not ended"})
	}
	patch := client.MergeFrom(namespace.DeepCopy())
	metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, podsGoneAnnotation, "true")
	return client.IgnoreNotFound(c.Patch(ctx, namespace, patch))
}

// checkProgress quotes what holds a namespace that has outlasted the timeout.
func checkProgress(preview *v1alpha1.Preview, namespace *corev1.Namespace, causes []string) error {
	patience := defaultRemovalTimeout
	if spec := preview.Spec.Environment; spec != nil {
		patience = spec.Timeout.Duration
	}
	if time.Since(namespace.DeletionTimestamp.Time) < patience {
		return nil
	}
	for _, condition := range namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			causes = append(causes, condition.Message)
		}
	}
	return fmt.Errorf("namespace %s %w: %s", namespace.Name, ErrStuck, strings.Join(causes, "; "))
}

// remove reports whether an object is gone, or is somebody else's.
func remove(ctx context.Context, c client.Client, obj client.Object, ownLabels labels.Set) (bool, error) {
	key := client.ObjectKeyFromObject(obj)
	err := c.Get(ctx, key, obj)
	if err == nil && !ownLabels.AsSelector().Matches(labels.Set(obj.GetLabels())) {
		return true, nil
	}
	if err == nil && obj.GetDeletionTimestamp() == nil {
		if err = c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())}); err == nil {
			err = c.Get(ctx, key, obj)
		}
	}
	return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}

func removeSources(ctx context.Context, c client.Client, preview *v1alpha1.Preview, number int, except string) error {
	var sources sourcev1.GitRepositoryList
	err := c.List(ctx, &sources, client.InNamespace(preview.Namespace), client.MatchingLabels(ownerLabels(preview, number)))
	for i := range sources.Items {
		if source := &sources.Items[i]; source.Name != except {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, source)))
		}
	}
	return err
}
