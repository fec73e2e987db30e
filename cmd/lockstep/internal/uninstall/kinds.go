package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// A fate is what becomes of a CRD.
type fate int

const (
	// missing is for a CRD that is gone already.
	missing fate = iota
	// deleted takes all objects of the kind with it.
	deleted
	// leftToOthers keeps the CRD, and the objects that another Lockstep serves.
	leftToOthers
	// leftToFlux keeps the CRD and all objects, which a controller of Flux's may serve again.
	leftToFlux
)

// A kind is one of those that Lockstep serves.
type kind struct {
	schema.GroupVersionKind
	definition string
	fate       fate
}

func kindOf(definition *unstructured.Unstructured) kind {
	return kind{GroupVersionKind: install.KindOf(definition), definition: definition.GetName()}
}

func (k kind) isInstaclustrs() bool { return strings.HasSuffix(k.Group, ".instaclustr.com") }

// isOwnFinalizer holds for Flux's too, which Lockstep uses on all that it syncs.
func isOwnFinalizer(name string) bool {
	return name == api.Finalizer || name == sourcev1.SourceFinalizer || name == generatorv1.Finalizer
}

// removeKinds brings each kind to its fate. Where a CRD stays, only the objects for which
// abandoned holds are touched.
func (r Remover) removeKinds(ctx context.Context, kinds []kind, abandoned func(client.Object) bool) error {
	// The objects go before their CRDs, whose deletion would hand what they own to the garbage
	// collector. A Lockstep that runs elsewhere may make new ones until its apps are gone.
	announced := map[string]bool{}
	err := r.await(ctx, func(ctx context.Context) (awaited string, err error) {
		for _, k := range kinds {
			left, err := r.releaseObjects(ctx, k, abandoned)
			if err != nil {
				return "", err
			}
			for _, obj := range left {
				awaited = fmt.Sprintf("%s to go, which has the finalizers %q", nameOf(obj), obj.GetFinalizers())
				if id, _, _ := unstructured.NestedString(obj.Object, "status", "id"); k.isInstaclustrs() && id != "" && !announced[id] {
					announced[id] = true
					fmt.Fprintf(r.Out, "%s stays at Instaclustr; the annotation `%s: %s` takes it back\n", nameOf(obj), api.AdoptAnnotation, id)
				}
			}
		}
		return awaited, nil
	})
	if err != nil {
		return err
	}
	var definitions []client.Object
	for _, k := range kinds {
		if err := r.releaseCredentials(ctx, k, abandoned); err != nil {
			return err
		}
		if k.fate == deleted {
			definitions = append(definitions, crd.Named(k.definition))
		}
	}
	return r.deleteAll(ctx, definitions)
}

// releaseObjects returns the objects whose deletion it has asked for.
func (r Remover) releaseObjects(ctx context.Context, k kind, abandoned func(client.Object) bool) (going []*unstructured.Unstructured, err error) {
	if k.fate == missing {
		return nil, nil
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(k.GroupVersionKind)
	if err := r.Client.List(ctx, &list); err != nil && !apierrors.IsNotFound(err) && !apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing %s: %w", k.definition, err)
	}
	for i := range list.Items {
		obj := &list.Items[i]
		switch {
		case k.fate != deleted && !abandoned(obj):
		case k.fate == leftToFlux:
			err = crd.RemoveFinalizers(ctx, r.Client, obj, isOwnFinalizer)
		case obj.GetDeletionTimestamp() == nil || slices.ContainsFunc(obj.GetFinalizers(), isOwnFinalizer):
			going, err = append(going, obj), crd.Orphan(ctx, r.Client, r.Client, obj, isOwnFinalizer)
		default:
			going = append(going, obj)
		}
		if err != nil {
			return nil, fmt.Errorf("releasing %s: %w", nameOf(obj), err)
		}
	}
	return going, nil
}

// releaseCredentials removes the finalizers with which a kind's objects held their Secrets.
func (r Remover) releaseCredentials(ctx context.Context, k kind, abandoned func(client.Object) bool) error {
	if !k.isInstaclustrs() {
		return nil
	}
	var secrets metav1.PartialObjectMetadataList
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := r.Client.List(ctx, &secrets, client.MatchingFields{"metadata.name": api.InstaclustrSecret}); err != nil {
		return err
	}
	isOfKind := func(finalizer string) bool { return strings.HasPrefix(finalizer, api.SecretFinalizer(k.Kind, "")) }
	for i := range secrets.Items {
		if secret := &secrets.Items[i]; k.fate != leftToOthers || abandoned(secret) {
			if err := crd.RemoveFinalizers(ctx, r.Client, secret, isOfKind); err != nil {
				return err
			}
		}
	}
	return nil
}
