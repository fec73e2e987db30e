package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

// A Chart is rendered for one revision. An action applies this very render: another might give
// other random names than those that were claimed, or never end.
type Chart struct {
	// Objects lack the hooks. CRDs are those of the folder crds.
	Objects, CRDs []kustomize.Object

	rendered *render.Result
	stored   *chart.Chart
	config   map[string]any
	intent   string
}

// A Rendering is what a render has come to.
type Rendering struct {
	// Chart is nil after an error.
	*Chart
	// ReadSecrets is set if a template has looked a Secret up, and found it.
	ReadSecrets bool
}

// Render adds what the cluster serves to a request, and answers its lookups with the release's
// rights. The intent is stored with the revision. If preserved is not zero, that revision's values
// lie beneath the new ones.
func (r Release) Render(ctx context.Context, request render.Request, intent string, preserved int) (found Rendering, err error) {
	if request.KubeVersion, request.APIVersions, err = Capabilities(ctx, r.Client); err != nil {
		return found, fmt.Errorf("asking what the cluster serves: %w", err)
	}
	if preserved > 0 {
		last, err := r.read(ctx, preserved)
		if err != nil {
			return found, err
		}
		request.Preserved, _ = json.Marshal(release.Release{Chart: last.Chart, Config: last.Config}) // They were decoded from JSON.
	}
	rendered, err := render.Render(ctx, request, func(ctx context.Context, query render.Query) ([]byte, error) {
		answer, err := Lookup(ctx, r.Client, query)
		found.ReadSecrets = found.ReadSecrets || query.Kind == "Secret" && answer != nil
		return answer, err
	})
	if err != nil {
		return found, err
	}
	c := &Chart{rendered: rendered, intent: intent}
	var objectsErr, crdsErr error
	c.Objects, objectsErr = parse(rendered.Documents)
	c.CRDs, crdsErr = parse(rendered.CRDs)
	found.Chart = c
	return found, errors.Join(objectsErr, crdsErr, json.Unmarshal(rendered.Chart, &c.stored), utiljson.Unmarshal(rendered.Config, &c.config))
}

func parse(documents []render.Document) (objects []kustomize.Object, _ error) {
	for _, document := range documents {
		if document.IsHook {
			continue
		}
		parsed, err := render.Objects(document.Path, document.YAML)
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// AsApplied adds to a manifest's objects what Helm does when it applies them.
func AsApplied(id Identity, manifest []kustomize.Object) (applied []kustomize.Object) {
	places := map[cluster.Ref]int{}
	for _, obj := range manifest {
		obj.Unstructured = obj.DeepCopy()
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), id.Namespace))
		render.SetMetadata(obj.Unstructured, "labels", map[string]string{"app.kubernetes.io/managed-by": "Helm"})
		render.SetMetadata(obj.Unstructured, "annotations", map[string]string{mark.ReleaseNameAnnotation: id.Name, "meta.helm.sh/release-namespace": id.Namespace})
		// Of an object that is declared twice, Helm leaves the second.
		if i, isRepeat := places[cluster.RefOf(obj.Unstructured)]; isRepeat {
			applied[i] = obj
		} else {
			places[cluster.RefOf(obj.Unstructured)] = len(applied)
			applied = append(applied, obj)
		}
	}
	return applied
}

// Capabilities returns the version of a cluster, and the API versions that it serves.
func Capabilities(ctx context.Context, c *cluster.Client) (common.KubeVersion, []string, error) {
	api, err := discovery.NewDiscoveryClientForConfig(c.RESTConfig(ctx))
	if err != nil {
		return common.KubeVersion{}, nil, err
	}
	version, err := api.ServerVersion()
	if err != nil {
		return common.KubeVersion{}, nil, err
	}
	served, err := action.GetVersionSet(api)
	return common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}, served, err
}

// Lookup answers a template. It finds nothing of a kind that is not served, as the chart may be
// about to define it.
func Lookup(ctx context.Context, c *cluster.Client, query render.Query) ([]byte, error) {
	gvk := schema.FromAPIVersionAndKind(query.APIVersion, query.Kind)
	mapping, err := c.Mapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if apimeta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	api, err := dynamic.NewForConfig(c.RESTConfig(ctx))
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() != apimeta.RESTScopeNameNamespace {
		query.Namespace = ""
	}
	var found json.Marshaler
	if resource := api.Resource(mapping.Resource).Namespace(query.Namespace); query.Name == "" {
		found, err = resource.List(ctx, metav1.ListOptions{})
	} else {
		found, err = resource.Get(ctx, query.Name, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found.MarshalJSON()
}

// replay returns a chart whose templates only repeat the render, and the function that they call
// for it. The storage gets the true chart.
func (c *Chart) replay() (*chart.Chart, template.FuncMap) {
	texts := map[string]string{render.NotesFile: c.rendered.Notes}
	for _, document := range c.rendered.Documents {
		texts[strings.TrimPrefix(document.Path, c.stored.Name()+"/")] += "---\n" + document.YAML
	}
	replay := &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: c.stored.Name(), Version: c.stored.Metadata.Version}}
	for name := range texts {
		replay.Templates = append(replay.Templates, &common.File{Name: name, Data: fmt.Appendf(nil, "{{ rendered %q }}", name)})
	}
	return replay, template.FuncMap{"rendered": func(name string) string { return texts[name] }}
}
