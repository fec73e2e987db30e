package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

const appHelp = `APP is NAME or NAMESPACE/NAME, with Kustomization/ or HelmRelease/ before it if both have
that name. Without --namespace, it is looked for in all namespaces.`

// appFlags are those of a command that is about some apps.
type appFlags struct {
	cluster   clusterFlags
	namespace string
}

func (f *appFlags) bind(cmd *cobra.Command) {
	f.cluster.bind(cmd.Flags())
	bindScope(cmd.Flags(), &f.namespace)
	cmd.ValidArgsFunction = completeNames(overview.KustomizationKind)
}

// list narrows the flags to the context's namespace if the user's rights end there.
func (f *appFlags) list(ctx context.Context, c client.Reader) ([]inspect.AppState, error) {
	apps, err := inspect.Apps(ctx, c, f.namespace)
	if apierrors.IsForbidden(err) && f.namespace == "" {
		if f.namespace, err = f.cluster.namespaceOr(""); err == nil {
			apps, err = inspect.Apps(ctx, c, f.namespace)
		}
	}
	return apps, err
}

// find returns the apps with some names, in that order, and all that were listed.
func (f *appFlags) find(ctx context.Context, c client.Reader, names []string) (found, all []inspect.AppState, err error) {
	if all, err = f.list(ctx, c); err != nil {
		return nil, nil, withInstallHint(err)
	}
	keys := make([]inspect.AppKey, len(all))
	for i, a := range all {
		keys[i] = a.Key
	}
	for _, name := range names {
		key, err := matchApp(keys, name)
		if err != nil {
			return nil, nil, err
		}
		found = append(found, all[slices.Index(keys, key)])
	}
	return found, all, nil
}

// matchApp takes a name without a kind for a Kustomization's, if a release in its namespace has it too.
func matchApp(keys []inspect.AppKey, name string) (inspect.AppKey, error) {
	matches := slices.DeleteFunc(slices.Clone(keys), func(k inspect.AppKey) bool {
		forms := []string{k.Name, k.Namespace + "/" + k.Name, k.Kind + "/" + k.Name, k.Ref().String()}
		return !slices.ContainsFunc(forms, func(form string) bool { return strings.EqualFold(form, name) })
	})
	var names []string
	for _, k := range matches {
		names = append(names, k.Ref().String())
	}
	switch {
	case len(matches) == 0:
		return inspect.AppKey{}, fmt.Errorf("there is no app %s; `lockstep status` lists them", name)
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 2 && matches[0].ObjectKey() == matches[1].ObjectKey():
		return inspect.AppKey{Kind: overview.KustomizationKind.Kind, Namespace: matches[0].Namespace, Name: matches[0].Name}, nil
	default:
		return inspect.AppKey{}, fmt.Errorf("%s may be any of these: %s", name, strings.Join(names, ", "))
	}
}

// awaitApps returns some apps once a condition holds for each, or as they were last seen.
func (f *appFlags) awaitApps(ctx context.Context, c client.WithWatch, apps []inspect.AppState, holds func(inspect.AppState) bool) ([]inspect.AppState, error) {
	apps = slices.Clone(apps)
	err := listwatch.Follow(ctx, c, overview.Scopes(f.namespace), func(ctx context.Context) (bool, time.Time, error) {
		all, err := inspect.Apps(ctx, c, f.namespace)
		if err != nil {
			return false, time.Time{}, err
		}
		for i, a := range apps {
			at := slices.IndexFunc(all, func(other inspect.AppState) bool { return other.Key == a.Key })
			if at < 0 {
				return false, time.Time{}, fmt.Errorf("%s is gone", a.Key.Ref())
			}
			apps[i] = all[at]
		}
		isOpen := slices.ContainsFunc(apps, func(a inspect.AppState) bool { return !holds(a) })
		return !isOpen, (&overview.Listing{Apps: apps}).NextChange(), nil
	})
	return apps, err
}

// An edit is a merge patch. A nil annotation is removed.
type edit struct {
	Metadata struct {
		Annotations map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec *suspendField `json:"spec,omitempty"`
}

type suspendField struct {
	// Suspend is removed if it is nil.
	Suspend *bool `json:"suspend"`
}

func annotating(annotations map[string]*string) (e edit) {
	e.Metadata.Annotations = annotations
	return e
}

// apply patches a copy of an object.
func (e edit) apply(ctx context.Context, c client.Writer, obj client.Object) error {
	patch, err := json.Marshal(e)
	if edited, isObject := obj.DeepCopyObject().(client.Object); isObject && err == nil {
		err = c.Patch(ctx, edited, client.RawPatch(types.MergePatchType, patch), client.FieldOwner("lockstep"))
	}
	return err
}

// whoAmI is the name that the cluster knows the user by. It is empty if the cluster does not tell.
func whoAmI(ctx context.Context, c client.Writer) string {
	var review authenticationv1.SelfSubjectReview
	_ = c.Create(ctx, &review) // No brake may fail for want of a name.
	return review.Status.UserInfo.Username
}
