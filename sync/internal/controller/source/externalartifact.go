package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	offers "github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// writeArtifacts returns the generator's inventory. An artifact that has failed keeps its object as it is.
func (r *generatorReconciler) writeArtifacts(ctx context.Context, g generator.Generator, output offers.Output) (inventory []generatorv1.ExternalArtifactReference, _ error) {
	errs := []error{r.deleteOrphans(ctx, g, output)}
	for _, name := range slices.Sorted(maps.Keys(output.Artifacts)) {
		src, made := g.ArtifactNamed(name), output.Artifacts[name]
		obj, err := r.readObject(ctx, g, src)
		if err == nil && made.Err == nil {
			obj, err = r.writeArtifact(ctx, g, obj, made)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", src, err))
		} else if obj.Status.Artifact != nil {
			inventory = append(inventory, inventoryEntry(src, obj.Status.Artifact))
		}
	}
	return inventory, errors.Join(errs...)
}

// readObject returns one with only its name if there is none, and an error if it is another's.
func (r *generatorReconciler) readObject(ctx context.Context, g generator.Generator, src snapshot.Source) (*sourcev1.ExternalArtifact, error) {
	obj, written := &sourcev1.ExternalArtifact{}, r.memoryOf(g).written
	err := r.client.Get(ctx, src.NamespacedName, obj)
	if last := written[src.Name]; last != nil {
		if order, orderErr := resourceversion.CompareResourceVersion(last.ResourceVersion, obj.ResourceVersion); err == nil && (orderErr != nil || order <= 0) {
			delete(written, src.Name)
		} else if err == nil {
			obj = last
		} else {
			err = r.Apps.API.Get(ctx, src.NamespacedName, obj) // It is new to the cache, or has been deleted.
		}
	}
	if apierrors.IsNotFound(err) {
		return &sourcev1.ExternalArtifact{ObjectMeta: metav1.ObjectMeta{Namespace: src.Namespace, Name: src.Name}}, nil
	} else if err != nil {
		return nil, err
	}
	owner := generator.OwnerOf(obj)
	switch owner {
	case g.Name:
		return obj, nil
	case "":
		return nil, errors.New("it exists, and was not made by an ArtifactGenerator")
	}
	for _, other := range r.Apps.Catalog(ctx).Candidates(src) {
		if other.Name == owner {
			return nil, fmt.Errorf("%s makes it too", other)
		}
	}
	return obj, nil
}

func (r *generatorReconciler) writeArtifact(ctx context.Context, g generator.Generator, obj *sourcev1.ExternalArtifact, made offers.Generated) (*sourcev1.ExternalArtifact, error) {
	wanted := objectOf(g, obj.Name, made)
	isNewSpec := kube.Current(g, meta.ReadyCondition).Status == ""
	// A new spec may have dropped a label, and others may have added theirs.
	has := func(live, own map[string]string) bool {
		return maps.Equal(live, own) || !isNewSpec && maps.Equal(live, labels.Merge(live, own))
	}
	if !reflect.DeepEqual(obj.Spec, wanted.Spec) || !has(obj.Labels, wanted.Labels) || !has(obj.Annotations, wanted.Annotations) {
		var err error
		if obj, err = r.apply(ctx, wanted); err != nil {
			return nil, err
		}
		r.memoryOf(g).written[obj.Name] = obj
	}

	next := obj.DeepCopy()
	kube.Set(next, meta.ReadyCondition, metav1.ConditionTrue, meta.SucceededReason, "Artifact is ready")
	if !describes(obj.Status.Artifact, made.Stored) {
		next.Status.Artifact = made.Stored.DeepCopy()
		next.Status.Artifact.LastUpdateTime = metav1.Now()
	}
	if reflect.DeepEqual(next.Status, obj.Status) {
		return obj, nil
	}
	if err := r.client.Status().Patch(ctx, next, client.MergeFrom(obj)); err != nil {
		return nil, err
	}
	r.memoryOf(g).written[obj.Name] = next
	return next, nil
}

// describes reports whether a status says all that it should of some files.
func describes(status *meta.Artifact, stored meta.Artifact) bool {
	return status != nil && status.Digest == stored.Digest && status.Revision == stored.Revision && status.URL == stored.URL &&
		status.Metadata[snapshot.OriginRevisionKey] == stored.Metadata[snapshot.OriginRevisionKey]
}

func objectOf(g generator.Generator, name string, made offers.Generated) *sourcev1.ExternalArtifact {
	common := ptr.Deref(g.Spec.CommonMetadata, generatorv1.CommonMetadata{})
	own := labels.Set{"app.kubernetes.io/managed-by": GeneratorController, generatorv1.ArtifactGeneratorLabel: string(g.UID)}
	return &sourcev1.ExternalArtifact{
		TypeMeta:   metav1.TypeMeta{APIVersion: sourcev1.GroupVersion.String(), Kind: sourcev1.ExternalArtifactKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace, Name: name, Labels: labels.Merge(labels.Merge(common.Labels, made.Labels), own), Annotations: common.Annotations},
		Spec: sourcev1.ExternalArtifactSpec{SourceRef: &meta.NamespacedObjectKindReference{
			APIVersion: generator.Kind.GroupVersion().String(), Kind: generator.Kind.Kind, Namespace: g.Namespace, Name: g.Name,
		}},
	}
}

func (r *generatorReconciler) apply(ctx context.Context, wanted *sourcev1.ExternalArtifact) (*sourcev1.ExternalArtifact, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	applied, live := &unstructured.Unstructured{Object: content}, &sourcev1.ExternalArtifact{}
	if err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership); err != nil {
		return nil, err
	}
	return live, runtime.DefaultUnstructuredConverter.FromUnstructured(applied.Object, live)
}

// deleteOrphans goes by the objects, and not by the inventory, so that no crash leaves one behind.
func (r *generatorReconciler) deleteOrphans(ctx context.Context, g generator.Generator, output offers.Output) error {
	var all sourcev1.ExternalArtifactList
	errs := []error{r.client.List(ctx, &all, client.InNamespace(g.Namespace), client.UnsafeDisableDeepCopy)}
	for i := range all.Items {
		obj := &all.Items[i]
		if _, isMade := output.Artifacts[obj.Name]; !isMade && generator.OwnerOf(obj) == g.Name && obj.DeletionTimestamp == nil {
			// With another version, another generator may have taken it.
			if err := r.client.Delete(ctx, obj.DeepCopy(), client.Preconditions{ResourceVersion: new(obj.ResourceVersion)}); !apierrors.IsNotFound(err) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}
