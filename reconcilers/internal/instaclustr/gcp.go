package instaclustr

import (
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func gcpPeeringKind(s services) lifecycle.Kind[*v1beta1.GCPVPCPeering] {
	return lifecycle.Kind[*v1beta1.GCPVPCPeering]{
		New:    func() *v1beta1.GCPVPCPeering { return &v1beta1.GCPVPCPeering{} },
		Status: func(obj *v1beta1.GCPVPCPeering) *api.Status { return &obj.Status.Status },
		Resource: func(obj *v1beta1.GCPVPCPeering) lifecycle.Resource {
			return s.newPeering(gcp{obj.Spec, &obj.Status}, obj, obj.Spec.DataCentreSelector, &obj.Status.PeeringStatus)
		},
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
	return judgeByState(remote, "ACTIVE", fmt.Sprintf("peer your network %s in project %s with network %s in project %s",
		g.spec.PeerVPCNetworkName, g.spec.PeerProjectID, remote.DataCentreVPCNetworkName, remote.DataCentreProjectID))
}
