package instaclustr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

var clustersAPI = schema.GroupVersion{Group: "clusters.instaclustr.com", Version: "v1beta1"}

// applications has the service's word for each clusterKind.
var applications = map[string]rest.Application{
	"Cadence": rest.Cadence, "Cassandra": rest.Cassandra, "Kafka": rest.Kafka, "KafkaConnect": rest.KafkaConnect,
	"OpenSearch": rest.OpenSearch, "PostgreSQL": rest.PostgreSQL, "Redis": rest.Redis, "Zookeeper": rest.Zookeeper,
}

// clusters finds the data centre that a clusterRef names.
type clusters struct {
	live                 client.Reader
	noCrossNamespaceRefs bool
}

// clusterObject is what an object of Instaclustr's operator says of its cluster.
type clusterObject struct {
	Spec struct {
		Name string `json:"name"`
	} `json:"spec"`
	Status struct {
		ID          string            `json:"id"`
		DataCentres []rest.DataCentre `json:"dataCentres"`
	} `json:"status"`
}

// dataCentreID resolves the selector of an object in the given namespace. A clusterRef names a
// cluster of the account, unless there is an object of that name to say which cluster is meant.
func (c clusters) dataCentreID(ctx context.Context, account *account, namespace string, selector v1beta1.DataCentreSelector) (string, error) {
	ref := selector.ClusterRef
	if ref == nil {
		return selector.CDCID, nil
	}
	key := types.NamespacedName{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name}
	if c.noCrossNamespaceRefs && key.Namespace != namespace {
		return "", lifecycle.Stall(reasonAccessDenied, "clusterRef names %s %s, but --no-cross-namespace-refs is set", ref.ClusterKind, key)
	}
	obj, err := c.read(ctx, ref.ClusterKind, key)
	if err != nil {
		return "", fmt.Errorf("reading %s %s: %w", ref.ClusterKind, key, err)
	}
	id, unresolved := pickDataCentre(ref.ClusterKind+" "+key.String(), obj.Status.DataCentres, ref.CDCName)
	if unresolved == nil || obj.Status.ID == "" && len(obj.Status.DataCentres) > 0 {
		return id, unresolved
	}

	all, err := account.readClusters(ctx, func(listed rest.ClusterSummary) bool {
		return listed.Application == applications[ref.ClusterKind] && (obj.Status.ID == "" || strings.EqualFold(listed.ID, obj.Status.ID))
	})
	if err != nil {
		return "", err
	}
	name := cmp.Or(obj.Status.ID, obj.Spec.Name, ref.Name)
	if obj.Status.ID == "" {
		all = slices.DeleteFunc(all, func(cluster rest.Cluster) bool { return cluster.Name != name })
	}
	return pickFromClusters(ref.ClusterKind+" cluster "+name, all, ref.CDCName)
}

// read returns the zero value if there is no such object.
func (c clusters) read(ctx context.Context, kind string, key types.NamespacedName) (cluster clusterObject, err error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(clustersAPI.WithKind(kind))
	if err := c.live.Get(ctx, key, obj); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return cluster, nil
	} else if err != nil {
		return cluster, err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &cluster)
	return cluster, err
}

// pickFromClusters returns the id of a data centre of the one cluster that was found.
func pickFromClusters(cluster string, found []rest.Cluster, cdcName string) (string, error) {
	if len(found) == 0 {
		return "", lifecycle.Wait(reasonAwaitingCluster, "waiting for %s to exist in the account of Secret "+secretName, cluster)
	}
	if len(found) == 1 {
		return pickDataCentre(cluster, found[0].DataCentres, cdcName)
	}
	var ids []string
	for _, namesake := range found {
		ids = append(ids, namesake.ID)
	}
	slices.Sort(ids)
	return "", lifecycle.Stall(reasonAmbiguousCluster, "%s may be any of %s; replace this object with one that has a cdcId", cluster, strings.Join(ids, ", "))
}

// pickDataCentre returns the id of the named data centre, or of the first. An
// unknown name is waited for, since a cluster can gain data centres.
func pickDataCentre(cluster string, centres []rest.DataCentre, name string) (string, error) {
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
