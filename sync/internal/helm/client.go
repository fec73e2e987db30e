package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	helmkube "helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// maxProblems keeps a message readable when one cause fails many objects.
const maxProblems = 10

func init() {
	helmkube.ManagedFieldsManager = cluster.Owner{Kind: cluster.ReleaseKind}.FieldManager() // Helm has no other setting.
}

// client is Helm's own, but it deletes none of the release's objects, and writes them one by one
// so that each error is known to be about one.
type client struct {
	helmkube.Interface
	Options
	ctx context.Context //nolint:containedctx // Helm's interface passes none.
	api *cluster.Client
}

func newClient(ctx context.Context, r Release, o Options) *client {
	own := helmkube.New(getter{r.Client.RESTConfig(ctx), r.Client.Mapper()})
	own.Namespace = r.Namespace
	own.SetLogger(slog.DiscardHandler)
	return &client{Interface: own, Options: o, ctx: ctx, api: r.Client}
}

// IsReachable spares a request. The next one tells.
func (c *client) IsReachable() error { return nil }

// GetPodList finds no pods, since a hook's log may have anything in it.
func (c *client) GetPodList(string, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{}, nil
}

// Build leaves validation to the API server. Helm asks for none when it reads an earlier manifest,
// whose kinds may no longer be served. That must not block the upgrade which drops them.
func (c *client) Build(manifest io.Reader, isNew bool) (helmkube.ResourceList, error) {
	resources, err := c.Interface.Build(manifest, false)
	if !isNew {
		err = utilerrors.FilterOut(err, apimeta.IsNoMatchError)
	}
	return resources, err
}

// Create implements helmkube.Interface.
func (c *client) Create(resources helmkube.ResourceList, options ...helmkube.ClientCreateOption) (*helmkube.Result, error) {
	return c.writeEach(resources, func(one helmkube.ResourceList) (*helmkube.Result, error) { return c.Interface.Create(one, options...) })
}

// Update implements helmkube.Interface.
func (c *client) Update(originals, targets helmkube.ResourceList, options ...helmkube.ClientUpdateOption) (*helmkube.Result, error) {
	return c.writeEach(targets, func(one helmkube.ResourceList) (*helmkube.Result, error) {
		original := originals.Get(one[0])
		if original == nil {
			// It may exist although the last revision lacks it, if its deletion is held.
			original = new(*one[0])
		}
		if err := c.keepSuspension(original, one[0]); err != nil {
			return nil, err
		}
		return c.Interface.Update(helmkube.ResourceList{original}, one, options...)
	})
}

func (c *client) writeEach(resources helmkube.ResourceList, write func(helmkube.ResourceList) (*helmkube.Result, error)) (*helmkube.Result, error) {
	var all helmkube.Result
	var problems []error
	for _, info := range resources {
		isNew, err := c.writeOne(info, write)
		if isNew {
			all.Created.Append(info)
		}
		if err != nil && len(problems) < maxProblems {
			problems = append(problems, err)
		}
	}
	return &all, errors.Join(problems...)
}

func (c *client) writeOne(info *resource.Info, write func(helmkube.ResourceList) (*helmkube.Result, error)) (isNew bool, err error) {
	ref, manifest := refOf(info), objectOf(info).DeepCopy()
	// Hooks, and the namespace that an install creates, are no part of the release.
	isPart := mark.IsPartOfRelease(manifest)
	if isPart {
		if isAdmitted, err := c.Supervisor.Admit(c.ctx, ref); !isAdmitted || err != nil {
			return false, c.explain(manifest, err)
		}
	} else if ref.GVK.Kind == "Namespace" && !render.IsHook(manifest) {
		if _, err := c.api.Get(c.ctx, ref); err == nil {
			return false, nil // An apply would drop the labels that another release has given it.
		}
	}
	result, err := write(helmkube.ResourceList{info})
	if err != nil && isPart && c.Supervisor.MakeWay(c.ctx, manifest, err) {
		result, err = write(helmkube.ResourceList{info})
	}
	if apierrors.IsAlreadyExists(err) && !isPart && !isDeletable(info) {
		return false, nil // Helm takes this hook to have been deleted.
	} else if err != nil {
		return false, c.explain(manifest, err)
	}
	if isNew = len(result.Created) > 0; isPart {
		c.Supervisor.Wrote(objectOf(info), isNew)
	}
	return isNew, nil
}

// Delete gets hooks, and what a failed action has just created. Of those it keeps the data: nobody
// has weighed that loss.
func (c *client) Delete(resources helmkube.ResourceList, policy metav1.DeletionPropagation) (*helmkube.Result, []error) {
	if resources = resources.Filter(isDeletable); len(resources) == 0 {
		return &helmkube.Result{}, nil
	}
	return c.Interface.Delete(resources, policy)
}

func isDeletable(info *resource.Info) bool {
	return !decide.MayCarryData(refOf(info)) || mark.Disposable(objectOf(info))
}

// GetWaiter implements helmkube.Interface.
func (c *client) GetWaiter(helmkube.WaitStrategy) (helmkube.Waiter, error) { return waiter{c}, nil }

// An objectError keeps its cause for Helm to test, and has only a message that may be shown.
type objectError struct {
	message string
	cause   error
}

func (e objectError) Error() string { return e.message }

func (e objectError) Unwrap() error { return e.cause }

func (c *client) explain(manifest *unstructured.Unstructured, err error) error {
	if err == nil {
		return nil
	}
	cause, ref := err.Error(), cluster.RefOf(manifest)
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	switch isSensitive := c.Supervisor.IsSensitive() || ref.GVK.GroupKind() == app.SecretKind || redact.HoldsSecret(manifest.Object); {
	case isSensitive && isRefusal:
		cause = redact.Outline(refusal, kustomize.Object{Unstructured: manifest}) + redact.Withheld
	case isSensitive:
		cause = "cannot be written" + redact.Withheld
	case isRefusal:
		cause = refusal.Error()
	}
	return objectError{fmt.Sprintf("%s: %s", ref, cause), err}
}

func refOf(info *resource.Info) cluster.Ref {
	ref := cluster.Ref{GVK: info.Mapping.GroupVersionKind, Name: info.Name}
	if info.Namespaced() {
		ref.Namespace = info.Namespace
	}
	return ref
}

func objectOf(info *resource.Info) *unstructured.Unstructured {
	return info.Object.(*unstructured.Unstructured) //nolint:forcetypeassert // Helm builds nothing else.
}

// hooksOnly hides a release's objects from an uninstall.
type hooksOnly struct{ helmkube.Interface }

// Build implements helmkube.Interface.
func (h hooksOnly) Build(manifest io.Reader, isNew bool) (helmkube.ResourceList, error) {
	resources, err := h.Interface.Build(manifest, isNew)
	return slices.DeleteFunc(resources, func(info *resource.Info) bool { return !render.IsHook(objectOf(info)) }), err
}

// getter gives Helm Lockstep's connection, and what that has discovered.
type getter struct {
	config *rest.Config
	mapper apimeta.RESTMapper
}

var _ genericclioptions.RESTClientGetter = getter{}

func (g getter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g getter) ToRESTMapper() (apimeta.RESTMapper, error) { return g.mapper, nil }

func (g getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	api, err := discovery.NewDiscoveryClientForConfig(g.config)
	return memory.NewMemCacheClient(api), err
}

func (g getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, nil)
}
