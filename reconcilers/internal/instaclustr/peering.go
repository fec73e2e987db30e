package instaclustr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// A cloud is the part of a peering that differs between cloud providers.
type cloud interface {
	provider() rest.Provider
	request(cdcID string) rest.PeeringRequest
	// record copies the provider's own fields to the status.
	record(rest.Peering)
	judge(rest.Peering) lifecycle.Verdict
}

// judgeByState serves the clouds whose states differ only in the word for success.
func judgeByState(remote rest.Peering, success, otherSide string) lifecycle.Verdict {
	switch strings.ToUpper(remote.StatusCode) {
	case success:
		return lifecycle.Ready(reasonActive, "peering %s is active", remote.ID)
	case "GENESIS", "PROVISIONING":
		return lifecycle.Progressing(reasonProvisioning, "Instaclustr is provisioning peering %s", remote.ID)
	case "INACTIVE", "PENDING-ACCEPTANCE":
		// Not a stall: the other side may be in the same commit.
		return lifecycle.Progressing(reasonAwaitingPeer, "peering %s is inactive until you %s", remote.ID, otherSide)
	case "FAILED":
		return lifecycle.Stalled(reasonFailed, "peering %s failed: %s", remote.ID, cmp.Or(remote.FailureReason, "Instaclustr gives no reason"))
	case "REJECTED", "EXPIRED":
		return lifecycle.Stalled(reasonFailed, "peering %s has the state %s; to ask again, delete this object and apply it anew", remote.ID, remote.StatusCode)
	default:
		return lifecycle.Progressing(reasonUnknownState, "Instaclustr reports the state %q for peering %s", remote.StatusCode, remote.ID)
	}
}

// peering is the network peering that one object stands for, during one pass.
type peering struct {
	services
	cloud    cloud
	obj      client.Object
	selector v1beta1.DataCentreSelector
	status   *v1beta1.PeeringStatus

	// account is set by Observe and by Search, one of which precedes every other call.
	account *account
}

// newPeering returns what an object stands for.
func (s services) newPeering(cloud cloud, obj client.Object, selector v1beta1.DataCentreSelector, status *v1beta1.PeeringStatus) *peering {
	return &peering{services: s, cloud: cloud, obj: obj, selector: selector, status: status}
}

var _ lifecycle.ServerNamed = (*peering)(nil)

func (p *peering) ID() string { return p.status.ID }

func (p *peering) Bind(id string) { p.record(rest.Peering{ID: id}) }

func (p *peering) Tracking() *api.Tracking { return &p.status.Tracking }

func (p *peering) Compare(resource lifecycle.ServerNamed) lifecycle.Likeness {
	other := resource.(interface{ asPeering() *peering }).asPeering()
	mine, theirs := p.dataCentre(), other.dataCentre()
	if (mine == "" || theirs == "") && p.mayShareDataCentre(other) {
		mine = theirs
	}
	isSame := p.cloud.request(mine).Fingerprint() == other.cloud.request(theirs).Fingerprint()
	return lifecycle.Likeness{Equal: isSame && mayShareAccount(p.status.AccountID, other.status.AccountID)}
}

func (p *peering) asPeering() *peering { return p }

// dataCentre is empty until a clusterRef has been resolved.
func (p *peering) dataCentre() string { return cmp.Or(p.selector.CDCID, p.status.CDCID) }

// mayShareDataCentre guesses generously for a clusterRef that is not resolved yet, since a wrong
// yes only makes a deletion wait.
func (p *peering) mayShareDataCentre(other *peering) bool {
	a, b := p.selector.ClusterRef, other.selector.ClusterRef
	return p.obj.GetNamespace() == other.obj.GetNamespace() || a != nil && b != nil && a.ClusterKind == b.ClusterKind && a.Name == b.Name
}

func (p *peering) Observe(ctx context.Context) (lifecycle.Observation, error) {
	if err := p.connect(ctx); err != nil {
		return lifecycle.Observation{}, err
	}
	// Instaclustr's operator marked what it saw go, and left it so.
	absent := lifecycle.Observation{RecreateOnlyOnRequest: p.status.StatusCode == "DELETED"}
	remote, err := p.account.api.GetPeering(ctx, p.cloud.provider(), p.status.ID)
	if isNotFound(err) {
		return absent, p.confirmAbsence(ctx)
	}
	if err != nil {
		return lifecycle.Observation{}, classify(err)
	}
	if isTombstone(remote) {
		return absent, nil
	}
	p.record(remote)
	if p.status.AccountID == "" {
		// Instaclustr's operator never recorded it.
		if _, err = p.account.listPeerings(ctx, p.cloud.provider()); err == nil {
			err = p.account.record(ctx, &p.status.AccountID)
		}
	}
	seen := lifecycle.Observation{Exists: true, Verdict: p.cloud.judge(remote)}
	request := p.cloud.request(cmp.Or(p.selector.CDCID, remote.CDCID))
	if fields := remote.Differences(request); len(fields) > 0 {
		seen.Verdict = mismatch(remote.ID, fields)
	}
	if has, want := remote.SubnetSet(), request.SubnetSet(); !slices.Equal(has, want) {
		seen.Difference = fmt.Sprintf("peerSubnets was %v, not %v", has, want)
	}
	return seen, err
}

// isTombstone reports whether a peering is a deleted one that AWS goes on showing.
func isTombstone(remote rest.Peering) bool { return strings.EqualFold(remote.StatusCode, "deleted") }

// confirmAbsence checks a 404 against the list of peerings, since it could also come from a
// proxy, a lagging replica, or another account's key.
func (p *peering) confirmAbsence(ctx context.Context) error {
	all, err := p.list(ctx)
	if slices.ContainsFunc(all, func(listed rest.Peering) bool { return listed.ID == p.status.ID }) {
		return lifecycle.Wait(reasonStillListed, "Instaclustr lists peering %s but answers 404 for it; waiting until the two agree", p.status.ID)
	}
	return err
}

func (p *peering) Search(ctx context.Context) (lifecycle.Listing, error) {
	if err := p.connect(ctx); err != nil {
		return lifecycle.Listing{}, err
	}
	all, err := p.list(ctx)
	if err == nil && !p.committed() {
		p.status.CDCID, err = p.clusters.dataCentreID(ctx, p.account, p.obj.GetNamespace(), p.selector)
	}
	if err != nil {
		return lifecycle.Listing{}, err
	}
	request := p.cloud.request(p.dataCentre())
	listing := lifecycle.Listing{Fingerprint: request.Fingerprint(), Settings: request.Settings()}
	for _, listed := range all {
		if listed.Fingerprint() != listing.Fingerprint {
			listing.Others = append(listing.Others, listed.ID)
			continue
		}
		if p.cloud.provider() == rest.AWS {
			// A list has no states, and may still have what was deleted.
			if remote, err := p.account.api.GetPeering(ctx, rest.AWS, listed.ID); err != nil && !isNotFound(err) {
				return listing, classify(err)
			} else if isTombstone(remote) {
				continue
			}
		}
		listing.Match(listed.ID, listed.Settings())
	}
	return listing, nil
}

func (p *peering) Create(ctx context.Context) error {
	remote, err := p.account.api.CreatePeering(ctx, p.cloud.provider(), p.cloud.request(p.status.CDCID))
	if err != nil {
		return classifyCreate(err)
	}
	p.record(remote)
	return nil
}

func (p *peering) Delete(ctx context.Context) error {
	return classifyDelete(p.account.api.DeletePeering(ctx, p.cloud.provider(), p.status.ID))
}

// committed reports whether a peering exists or may exist. From then on the
// data centre and the account in the status are fixed.
func (p *peering) committed() bool { return p.status.ID != "" || p.status.Intent != nil }

func (p *peering) connect(ctx context.Context) error {
	if p.account != nil {
		return nil
	}
	client, err := p.credentials.clientFor(ctx, p.obj)
	if err == nil {
		p.account = &account{api: client}
	}
	return err
}

// list returns all peerings, and an error unless the credentials are still those of
// the account in which this one was requested.
func (p *peering) list(ctx context.Context) ([]rest.Peering, error) {
	all, err := p.account.listPeerings(ctx, p.cloud.provider())
	if err != nil {
		return nil, err
	}
	if !p.committed() {
		return all, p.account.record(ctx, &p.status.AccountID)
	}
	return all, p.account.prove(ctx, &p.status.AccountID, func() (bool, error) {
		if slices.ContainsFunc(all, func(listed rest.Peering) bool { return strings.EqualFold(listed.CDCID, p.dataCentre()) }) {
			return true, nil
		}
		return p.account.hasDataCentre(ctx, p.dataCentre())
	})
}

func (p *peering) record(remote rest.Peering) {
	p.status.ID = remote.ID
	p.status.Name = remote.Name
	p.status.StatusCode = remote.StatusCode
	p.status.FailureReason = remote.FailureReason
	p.status.CDCID = cmp.Or(remote.CDCID, p.status.CDCID)
	p.cloud.record(remote)
}
