package instaclustr

import (
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func azurePeeringKind(s services) lifecycle.Kind[*v1beta1.AzureVNetPeering] {
	return lifecycle.Kind[*v1beta1.AzureVNetPeering]{
		New:    func() *v1beta1.AzureVNetPeering { return &v1beta1.AzureVNetPeering{} },
		Status: func(obj *v1beta1.AzureVNetPeering) *api.Status { return &obj.Status.Status },
		Resource: func(obj *v1beta1.AzureVNetPeering) lifecycle.Resource {
			return s.newPeering(azure{obj.Spec, &obj.Status}, obj, obj.Spec.DataCentreSelector, &obj.Status.PeeringStatus)
		},
	}
}

// azure is the cloud of an AzureVNetPeering.
type azure struct {
	spec   v1beta1.AzureVNetPeeringSpec
	status *v1beta1.AzureVNetPeeringStatus
}

func (azure) provider() rest.Provider { return rest.Azure }

func (a azure) request(cdcID string) rest.PeeringRequest {
	return rest.PeeringRequest{
		CDCID: cdcID, PeerSubnets: a.spec.PeerSubnets,
		PeerSubscriptionID: a.spec.PeerSubscriptionID, PeerResourceGroup: a.spec.PeerResourceGroup,
		PeerVirtualNetworkName: a.spec.PeerVirtualNetworkName, PeerADObjectID: a.spec.PeerADObjectID,
	}
}

func (a azure) record(remote rest.Peering) {
	a.status.DataCentreSubscriptionID = remote.DataCentreSubscriptionID
	a.status.DataCentreResourceGroup = remote.DataCentreResourceGroup
	a.status.DataCentreVirtualNetworkName = remote.DataCentreVirtualNetworkName
}

func (a azure) judge(remote rest.Peering) lifecycle.Verdict {
	return judgeByState(remote, "CONNECTED", fmt.Sprintf("peer your network %s with network %s in resource group %s of subscription %s",
		a.spec.PeerVirtualNetworkName, remote.DataCentreVirtualNetworkName, remote.DataCentreResourceGroup, remote.DataCentreSubscriptionID))
}
