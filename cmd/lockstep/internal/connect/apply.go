package connect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fieldManager = "lockstep-connect"

// Apply makes the objects and their namespace, and names each on out. It may be repeated,
// as with a new token. It changes nothing if they are in use for something else.
func (o Objects) Apply(ctx context.Context, c client.Client, out io.Writer) error {
	manifests, err := o.Manifests(c.Scheme())
	if err := cmp.Or(err, o.checkUnused(ctx, c)); err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.Source.Namespace}}
	// A tenant may use its namespace, and not read it.
	if err := c.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); apierrors.IsNotFound(err) {
		if err := c.Create(ctx, namespace); err != nil {
			return err
		}
	}
	for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
		for _, obj := range manifests {
			options := &client.ApplyOptions{FieldManager: fieldManager, DryRun: dryRun}
			if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), options); err != nil {
				return fmt.Errorf("applying %s: %w", ssautils.FmtUnstructured(obj), err)
			}
			if dryRun == nil {
				fmt.Fprintln(out, ssautils.FmtUnstructured(obj), "applied")
			}
		}
	}
	return nil
}

// checkUnused refuses to point an app at other files, since it would prune what it has.
func (o Objects) checkUnused(ctx context.Context, c client.Reader) error {
	var source sourcev1.GitRepository
	var app kustomizev1.Kustomization
	key := client.ObjectKeyFromObject(o.Source)
	if err := cmp.Or(client.IgnoreNotFound(c.Get(ctx, key, &source)), client.IgnoreNotFound(c.Get(ctx, key, &app))); err != nil {
		return err
	}
	hasObjects := app.Status.Inventory != nil && len(app.Status.Inventory.Entries) > 0
	const remedy = "so nothing was changed; choose another --name, or edit it"
	switch {
	case source.Name != "" && (source.Spec.URL != o.Source.Spec.URL || !reflect.DeepEqual(source.Spec.Reference, o.Source.Spec.Reference)):
		return fmt.Errorf("the GitRepository %s follows another URL or branch, %s", key, remedy)
	case hasObjects && (app.Spec.Path != o.App.Spec.Path || app.Spec.SourceRef != o.App.Spec.SourceRef):
		return fmt.Errorf("the Kustomization %s applies %s of %s, %s", key, app.Spec.Path, app.Spec.SourceRef.Name, remedy)
	default:
		return nil
	}
}
