package instaclustr

import (
	"context"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// An account is what the credentials open, during one pass. Another account's key gets a 404 or
// an empty list for everything, so a resource is absent only if this is the account that held it.
type account struct {
	api *rest.Client
	// ids are those that a list has named so far.
	ids []string
	// clusters is nil until they have been listed.
	clusters []rest.ClusterSummary
}

func (a *account) learn(id string) {
	if id != "" && !slices.Contains(a.ids, id) {
		a.ids = append(a.ids, id)
	}
}

func (a *account) listPeerings(ctx context.Context, provider rest.Provider) (all []rest.Peering, err error) {
	accounts, err := a.api.ListPeerings(ctx, provider)
	for _, listed := range accounts {
		a.learn(listed.AccountID)
		all = append(all, listed.Peerings...)
	}
	return all, classify(err)
}

func (a *account) listClusters(ctx context.Context) ([]rest.ClusterSummary, error) {
	if a.clusters != nil {
		return a.clusters, nil
	}
	accounts, err := a.api.ListClusters(ctx)
	if err != nil {
		return nil, classify(err)
	}
	a.clusters = []rest.ClusterSummary{}
	for _, listed := range accounts {
		a.learn(listed.AccountID)
		a.clusters = append(a.clusters, listed.Clusters...)
	}
	return a.clusters, nil
}

// readClusters returns those of the account's clusters that wanted selects.
func (a *account) readClusters(ctx context.Context, wanted func(rest.ClusterSummary) bool) (found []rest.Cluster, err error) {
	all, err := a.listClusters(ctx)
	for _, listed := range all {
		if !listed.Application.Known() || !wanted(listed) {
			continue
		}
		if cluster, err := a.api.GetCluster(ctx, listed); err == nil {
			found = append(found, cluster)
		} else if !isNotFound(err) {
			return nil, classify(err)
		}
	}
	return found, err
}

func (a *account) hasCluster(ctx context.Context, id string) (bool, error) {
	all, err := a.listClusters(ctx)
	return slices.ContainsFunc(all, func(listed rest.ClusterSummary) bool { return strings.EqualFold(listed.ID, id) }), err
}

func (a *account) hasDataCentre(ctx context.Context, id string) (bool, error) {
	all, err := a.readClusters(ctx, func(rest.ClusterSummary) bool { return id != "" })
	return slices.ContainsFunc(all, func(cluster rest.Cluster) bool {
		return slices.ContainsFunc(cluster.DataCentres, func(centre rest.DataCentre) bool { return strings.EqualFold(centre.ID, id) })
	}), err
}

// identify makes sure that ids has what the service will tell. No route is there for that. The
// lists of peerings and of clusters name the account, though one that is empty may not.
func (a *account) identify(ctx context.Context) (err error) {
	if len(a.ids) == 0 {
		_, err = a.listClusters(ctx)
	}
	return err
}

// record notes the account of a resource that these credentials have read, or are about to make.
func (a *account) record(ctx context.Context, recorded *string) error {
	err := a.identify(ctx)
	if len(a.ids) > 0 && !slices.Contains(a.ids, *recorded) {
		*recorded = a.ids[0]
	}
	return err
}

// prove returns nil only if this is the account of a resource that exists or may exist. Where no
// ids can be compared, hasParent settles it: a resource is in the account of its cluster.
func (a *account) prove(ctx context.Context, recorded *string, hasParent func() (bool, error)) error {
	if err := a.identify(ctx); err != nil || slices.Contains(a.ids, *recorded) {
		return err
	}
	if *recorded != "" && len(a.ids) > 0 {
		return lifecycle.Stall(reasonWrongAccount, "the resource is in account %s, but Secret "+secretName+" is for another account", *recorded)
	}
	switch found, err := hasParent(); {
	case err != nil:
		return err
	case found:
		return a.record(ctx, recorded)
	default:
		return lifecycle.Stall(reasonUnknownAccount, "Instaclustr shows neither the resource nor its cluster: either both are gone, or Secret "+secretName+
			" is for another account. If they are gone, the annotation "+api.KeepAnnotation+"=true lets this object be deleted")
	}
}

// mayShareAccount reports whether two objects are not known to be in different accounts.
func mayShareAccount(a, b string) bool { return a == b || a == "" || b == "" }
