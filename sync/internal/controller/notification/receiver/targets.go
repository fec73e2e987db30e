package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/cel"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const filterTimeout = time.Second

// groups has the API group of each kind that does not belong to source-controller.
var groups = map[string]string{
	"Kustomization":         "kustomize.toolkit.fluxcd.io",
	"HelmRelease":           "helm.toolkit.fluxcd.io",
	"ImageRepository":       "image.toolkit.fluxcd.io",
	"ImagePolicy":           "image.toolkit.fluxcd.io",
	"ImageUpdateAutomation": "image.toolkit.fluxcd.io",
	"ArtifactGenerator":     "source.extensions.fluxcd.io",
}

// A target is an entry of spec.resources, with the filters that its objects must pass.
type target struct {
	receiverv1.CrossNamespaceObjectReference

	filters []*cel.Expression
}

func targetsOf(receiver *receiverv1.Receiver) ([]target, error) {
	targets := make([]target, len(receiver.Spec.Resources))
	for i, resource := range receiver.Spec.Resources {
		targets[i].CrossNamespaceObjectReference = resource.CrossNamespaceObjectReference
		for _, filter := range []struct{ field, text string }{
			{"spec.resourceFilter", receiver.Spec.ResourceFilter},
			{fmt.Sprintf("spec.resources[%d].filter", i), resource.Filter},
		} {
			if filter.text == "" {
				continue
			}
			expression, err := cel.NewExpression(filter.text, cel.WithCompile(), cel.WithStructVariables("req", "res"))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", filter.field, err)
			}
			targets[i].filters = append(targets[i].filters, expression)
		}
	}
	return targets, nil
}

// request asks for the reconciliation of a target's objects.
func (r *reconciler) request(ctx context.Context, receiver *receiverv1.Receiver, t target, payload map[string]any) error {
	namespace := cmp.Or(t.Namespace, receiver.Namespace)
	if r.NoCrossNamespaceRefs && namespace != receiver.Namespace {
		return errors.New("cross-namespace references are turned off")
	}
	objects, err := r.find(ctx, namespace, t)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, time.Now().Format(time.RFC3339Nano))
	for i := range objects {
		passes, failure := t.admits(ctx, &objects[i], payload)
		if passes {
			failure = r.client.Patch(ctx, &objects[i], client.RawPatch(types.MergePatchType, patch))
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (r *reconciler) find(ctx context.Context, namespace string, t target) ([]metav1.PartialObjectMetadata, error) {
	named := schema.FromAPIVersionAndKind(t.APIVersion, t.Kind)
	mapping, err := r.client.RESTMapper().RESTMapping(schema.GroupKind{Group: cmp.Or(named.Group, groups[t.Kind], sourcev1.GroupVersion.Group), Kind: t.Kind})
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(t.Kind + "List"))
	switch {
	case t.Name != "*":
		err = r.api.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: t.Name})
		if err == nil && len(list.Items) == 0 {
			err = errors.New("not found")
		}
	case len(t.MatchLabels) == 0:
		err = errors.New("the name * needs matchLabels")
	default:
		err = r.api.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels(t.MatchLabels))
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(mapping.GroupVersionKind)
	}
	return list.Items, err
}

func (t target) admits(ctx context.Context, object *metav1.PartialObjectMetadata, payload map[string]any) (bool, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, filterTimeout)
	defer cancel()
	for _, filter := range t.filters {
		if passes, err := filter.EvaluateBoolean(ctx, map[string]any{"req": payload, "res": fields}); !passes {
			return false, err
		}
	}
	return true, nil
}
