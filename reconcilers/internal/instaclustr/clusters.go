package instaclustr

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

var clustersAPI = schema.GroupVersion{Group: "clusters.instaclustr.com", Version: "v1beta1"}

// clusters finds data centres in the cluster objects of Instaclustr's operator.
type clusters struct {
	live                 client.Reader
	noCrossNamespaceRefs bool
}

type dataCentre struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// dataCentreID resolves the selector of an object in the given namespace.
func (c clusters) dataCentreID(ctx context.Context, namespace string, selector v1beta1.DataCentreSelector) (string, error) {
	ref := selector.ClusterRef
	if ref == nil {
		return selector.CDCID, nil
	}
	key := types.NamespacedName{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
	cluster := ref.ClusterKind + " " + key.String()
	if c.noCrossNamespaceRefs && key.Namespace != namespace {
		return "", lifecycle.Stall(reasonAccessDenied, "clusterRef names %s, but --no-cross-namespace-refs is set", cluster)
	}

	centres, err := c.read(ctx, ref.ClusterKind, key)
	switch {
	case meta.IsNoMatchError(err):
		return "", lifecycle.Wait(reasonAwaitingCluster, "waiting for %s: its CRD in %s is not installed", cluster, clustersAPI)
	case apierrors.IsNotFound(err):
		return "", lifecycle.Wait(reasonAwaitingCluster, "waiting for %s to exist", cluster)
	case err != nil:
		return "", fmt.Errorf("reading %s: %w", cluster, err)
	}
	return pickDataCentre(cluster, centres, ref.CDCName)
}

func (c clusters) read(ctx context.Context, kind string, key types.NamespacedName) ([]dataCentre, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(clustersAPI.WithKind(kind))
	if err := c.live.Get(ctx, key, obj); err != nil {
		return nil, err
	}
	var cluster struct {
		Status struct {
			DataCentres []dataCentre `json:"dataCentres"`
		} `json:"status"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &cluster)
	return cluster.Status.DataCentres, err
}

// pickDataCentre returns the id of the named data centre, or of the first. An
// unknown name is waited for, since a cluster can gain data centres.
func pickDataCentre(cluster string, centres []dataCentre, name string) (string, error) {
	if len(centres) == 0 {
		return "", lifecycle.Wait(reasonAwaitingCluster, "waiting for %s to report a data centre", cluster)
	}
	var others []string
	for _, centre := range centres {
		switch {
		case name != "" && centre.Name != name:
			others = append(others, centre.Name)
		case centre.ID == "":
			return "", lifecycle.Wait(reasonAwaitingCluster, "waiting for %s to report the id of data centre %q", cluster, centre.Name)
		default:
			return centre.ID, nil
		}
	}
	return "", lifecycle.Wait(reasonUnknownDataCentre, "%s has no data centre with cdcName %q; it has %s",
		cluster, name, strings.Join(others, ", "))
}
