package instaclustr

import (
	"cmp"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func gcpPeeringKind(keys keyring, clusters clusters) lifecycle.Kind[*v1beta1.GCPVPCPeering] {
	return lifecycle.Kind[*v1beta1.GCPVPCPeering]{
		New:    func() *v1beta1.GCPVPCPeering { return &v1beta1.GCPVPCPeering{} },
		Status: func(obj *v1beta1.GCPVPCPeering) *api.Status { return &obj.Status.Status },
		Resource: func(obj *v1beta1.GCPVPCPeering) lifecycle.Resource {
			return &peering{
				cloud:    gcp{spec: obj.Spec, status: &obj.Status},
				obj:      obj,
				selector: obj.Spec.DataCentreSelector,
				status:   &obj.Status.PeeringStatus,
				keys:     keys,
				clusters: clusters,
			}
		},
		Release: keys.release,
	}
}

// gcp is the cloud of a GCPVPCPeering.
type gcp struct {
	spec   v1beta1.GCPVPCPeeringSpec
	status *v1beta1.GCPVPCPeeringStatus
}

func (gcp) provider() rest.Provider { return rest.GCP }

func (g gcp) request(cdcID string) rest.PeeringRequest {
	return rest.PeeringRequest{
		CDCID:              cdcID,
		PeerSubnets:        g.spec.PeerSubnets,
		PeerProjectID:      g.spec.PeerProjectID,
		PeerVPCNetworkName: g.spec.PeerVPCNetworkName,
	}
}

func (g gcp) record(remote rest.Peering) {
	g.status.DataCentreProjectID = remote.DataCentreProjectID
	g.status.DataCentreVPCNetworkName = remote.DataCentreVPCNetworkName
}

func (g gcp) judge(remote rest.Peering) lifecycle.Verdict {
	switch strings.ToUpper(remote.StatusCode) {
	case "ACTIVE":
		return lifecycle.Ready(reasonActive, "peering %s is active", remote.ID)
	case "GENESIS", "PROVISIONING":
		return lifecycle.Progressing(reasonProvisioning, "Instaclustr is provisioning peering %s", remote.ID)
	case "INACTIVE":
		// Not a stall: the other side may be in the same commit.
		return lifecycle.Progressing(reasonAwaitingPeer,
			"peering %s is inactive until you peer your network %s in project %s with network %s in project %s",
			remote.ID, g.spec.PeerVPCNetworkName, g.spec.PeerProjectID, remote.DataCentreVPCNetworkName, remote.DataCentreProjectID)
	case "FAILED":
		return lifecycle.Stalled(reasonFailed, "peering %s failed: %s", remote.ID, cmp.Or(remote.FailureReason, "Instaclustr gives no reason"))
	default:
		return lifecycle.Progressing(reasonUnknownState, "Instaclustr reports the state %q for peering %s", remote.StatusCode, remote.ID)
	}
}
