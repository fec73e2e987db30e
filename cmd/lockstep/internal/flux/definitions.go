package flux

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
)

const (
	nameLabel    = "app.kubernetes.io/name"
	helmReleases = "helmreleases.helm.toolkit.fluxcd.io"
)

var crdKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// An optionalKind is one that Lockstep runs without. The first release left these to Flux, so a
// cluster may lack their CRDs, or have them from a controller that Lockstep cannot see.
type optionalKind struct {
	schema.GroupVersionKind
	definition, controller string
	// isOpen is set for a kind whose objects anything may make, so that its CRD tells of no controller.
	isOpen bool
}

var optionalKinds = [...]optionalKind{
	{helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind), helmReleases, Helm, false},
	{sourcev1.GroupVersion.WithKind(sourcev1.HelmChartKind), "helmcharts.source.toolkit.fluxcd.io", Source, false},
	{sourcev1.GroupVersion.WithKind(sourcev1.HelmRepositoryKind), "helmrepositories.source.toolkit.fluxcd.io", Source, false},
	{sourcev1.GroupVersion.WithKind(sourcev1.OCIRepositoryKind), "ocirepositories.source.toolkit.fluxcd.io", Source, false},
	{sourcev1.GroupVersion.WithKind(sourcev1.ExternalArtifactKind), "externalartifacts.source.toolkit.fluxcd.io", Source, true},
	{generatorv1.GroupVersion.WithKind(generatorv1.ArtifactGeneratorKind), "artifactgenerators.source.extensions.fluxcd.io", Watcher, false},
}

// ControllerOfOptional returns Flux's controller for a CRD that Lockstep runs without, and "" for
// any other.
func ControllerOfOptional(definition string) string {
	for _, kind := range optionalKinds {
		if kind.definition == definition {
			return kind.controller
		}
	}
	return ""
}

// IsForeign reports whether one of Flux's CRDs was installed by anything but Lockstep's manifests.
// That stays so when those are applied over it, since the other tool still has its share in the
// group, and none in Lockstep's label.
func IsForeign(definition metav1.Object) bool {
	return definition.GetLabels()[nameLabel] != "lockstep" || slices.ContainsFunc(definition.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return manages(entry, "f:spec", "f:group") && !manages(entry, "f:metadata", "f:labels", "f:"+nameLabel)
	})
}

func manages(entry metav1.ManagedFieldsEntry, path ...string) bool {
	var fields map[string]any
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return false
	}
	_, found, _ := unstructured.NestedFieldNoCopy(fields, path...)
	return found
}

// A definition is what a cluster has for an optional kind. It is zero if there is no CRD.
type definition struct {
	// isServed is set if the cluster serves the version that Lockstep reads.
	isServed bool
	// isForeign is also set if the CRD may not be read.
	isForeign bool
}

type definitions [len(optionalKinds)]definition

// readDefinitions keeps what was known of a CRD that has been deleted or hidden since: its
// controller must go on until it has let go of the objects.
func (det Detector) readDefinitions(ctx context.Context, s *detection, known definitions) error {
	watched := listwatch.List{Kind: listOfCRDs()}
	live := listOfCRDs()
	err := det.Client.List(ctx, live)
	isHidden := apierrors.IsForbidden(err)
	if err != nil && !isHidden {
		return fmt.Errorf("listing the CRDs: %w", err)
	}
	for i, kind := range optionalKinds {
		s.definitions[i], watched.Names = known[i], append(watched.Names, kind.definition)
		at := slices.IndexFunc(live.Items, func(crd metav1.PartialObjectMetadata) bool {
			return crd.Name == kind.definition && crd.DeletionTimestamp == nil
		})
		if at < 0 && (!isHidden || known[i].isServed) {
			continue
		}
		_, err := det.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil && !apimeta.IsNoMatchError(err) {
			return fmt.Errorf("looking for the kind %s: %w", kind.Kind, err)
		}
		s.definitions[i] = definition{isServed: err == nil, isForeign: isHidden || IsForeign(&live.Items[at])}
		s.awaitsDiscovery = s.awaitsDiscovery || err != nil
	}
	if watched.Version = live.ResourceVersion; !isHidden {
		s.lists = append(s.lists, watched)
	}
	return nil
}

func listOfCRDs() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(crdKind.GroupVersion().WithKind(crdKind.Kind + "List"))
	return list
}

// of sums up the CRDs of one controller's optional kinds.
func (all definitions) of(controller string) (sum definition) {
	for i, d := range all {
		if optionalKinds[i].controller == controller && !optionalKinds[i].isOpen {
			sum = definition{isServed: sum.isServed || d.isServed, isForeign: sum.isForeign || d.isForeign}
		}
	}
	return sum
}

// readReleaseDefinition returns the CRD of HelmReleases, or nil if there is none to be read.
func readReleaseDefinition(ctx context.Context, c client.Reader) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(crdKind)
	switch err := c.Get(ctx, client.ObjectKey{Name: helmReleases}, live); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the CRD %s: %w", helmReleases, err)
	}
	return live, nil
}

// storesInventory reports whether a CRD of HelmReleases has room for what Lockstep stores. An
// older one comes with a controller on Helm 3, which would also take each of Lockstep's revisions
// for a foreign one.
func storesInventory(definition *unstructured.Unstructured) bool {
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	return slices.ContainsFunc(versions, func(version any) bool {
		fields, _ := version.(map[string]any)
		_, found, _ := unstructured.NestedFieldNoCopy(fields, "schema", "openAPIV3Schema", "properties", "status", "properties", "inventory")
		return found
	})
}
