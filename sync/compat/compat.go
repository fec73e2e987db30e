// Package compat says what Lockstep lacks for an object that was written for Flux.
package compat

import (
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/controller/notification/receiver"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
)

const (
	sourceController = "source-controller"
	helmController   = "helm-controller"
)

// Kinds are those of Flux that Lockstep reconciles.
var Kinds = []schema.GroupVersionKind{
	sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind),
	sourcev1.GroupVersion.WithKind(sourcev1.OCIRepositoryKind),
	sourcev1.GroupVersion.WithKind(sourcev1.HelmRepositoryKind),
	sourcev1.GroupVersion.WithKind(sourcev1.HelmChartKind),
	generatorv1.GroupVersion.WithKind(generatorv1.ArtifactGeneratorKind),
	kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind),
	helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind),
	notificationv1.GroupVersion.WithKind(notificationv1.ProviderKind),
	notificationv1.GroupVersion.WithKind(notificationv1.AlertKind),
	receiverv1.GroupVersion.WithKind(receiverv1.ReceiverKind),
}

// Controllers names, for each of Flux's other kinds, the controller that has to stay.
var Controllers = map[schema.GroupKind]string{
	{Group: "source.toolkit.fluxcd.io", Kind: "Bucket"}:               sourceController,
	{Group: "image.toolkit.fluxcd.io", Kind: "ImageRepository"}:       "image-reflector-controller",
	{Group: "image.toolkit.fluxcd.io", Kind: "ImagePolicy"}:           "image-reflector-controller",
	{Group: "image.toolkit.fluxcd.io", Kind: "ImageUpdateAutomation"}: "image-automation-controller",
}

// servesOlderVersions has the kinds that Lockstep can leave to a controller of an older Flux.
var servesOlderVersions = map[string]string{
	sourcev1.OCIRepositoryKind: sourceController, sourcev1.HelmRepositoryKind: sourceController, sourcev1.HelmChartKind: sourceController,
	helmv2.HelmReleaseKind: helmController,
}

// Finding is what an object needs beyond Lockstep.
type Finding struct {
	// Lack names what Lockstep does not implement.
	Lack string
	// Controller is the one of Flux that can go on serving the object. It is empty if
	// only kustomize-controller could, which Lockstep replaces.
	Controller string
}

// Check returns the zero Finding for an object that Lockstep serves, or that is not Flux's.
func Check(obj *unstructured.Unstructured) (Finding, error) {
	gvk := obj.GroupVersionKind()
	if controller := Controllers[gvk.GroupKind()]; controller != "" {
		return Finding{"the kind " + gvk.Kind, controller}, nil
	}
	i := slices.IndexFunc(Kinds, func(served schema.GroupVersionKind) bool { return served.GroupKind() == gvk.GroupKind() })
	switch {
	case i < 0:
		return Finding{}, nil
	case gvk != Kinds[i]:
		return Finding{fmt.Sprintf("the version %s; `flux migrate` rewrites it to %s", gvk.Version, Kinds[i].Version), servesOlderVersions[gvk.Kind]}, nil
	}
	// A patch need not repeat the type.
	switch _, typed, _ := unstructured.NestedString(obj.Object, "spec", "type"); {
	case gvk.Kind == sourcev1.OCIRepositoryKind:
		return check(obj, unsupportedOCIRepository, sourceController)
	case gvk.Kind == sourcev1.HelmChartKind:
		return check(obj, unsupportedHelmChart, sourceController)
	case gvk.Kind == helmv2.HelmReleaseKind:
		return check(obj, unsupportedChartTemplate, sourceController)
	case gvk.Kind == notificationv1.ProviderKind && typed:
		return check(obj, provider.Unsupported, "notification-controller")
	case gvk.Kind == receiverv1.ReceiverKind && typed:
		return check(obj, receiver.Unsupported, "notification-controller")
	default:
		return Finding{}, nil
	}
}

func check[T any](obj *unstructured.Unstructured, unsupported func(*T) string, controller string) (Finding, error) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed); err != nil {
		return Finding{}, err
	}
	if lack := unsupported(&typed); lack != "" {
		return Finding{lack, controller}, nil
	}
	return Finding{}, nil
}
