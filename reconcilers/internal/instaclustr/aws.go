package instaclustr

import (
	"context"
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func awsPeeringKind(s services) lifecycle.Kind[*v1beta1.AWSVPCPeering] {
	return lifecycle.Kind[*v1beta1.AWSVPCPeering]{
		New:    func() *v1beta1.AWSVPCPeering { return &v1beta1.AWSVPCPeering{} },
		Status: func(obj *v1beta1.AWSVPCPeering) *api.Status { return &obj.Status.Status },
		Resource: func(obj *v1beta1.AWSVPCPeering) lifecycle.Resource {
			return resizable{s.newPeering(aws{obj.Spec, &obj.Status}, obj, obj.Spec.DataCentreSelector, &obj.Status.PeeringStatus)}
		},
	}
}

// resizable is a peering whose subnets can change.
type resizable struct{ *peering }

func (r resizable) Update(ctx context.Context) error {
	return classifyChange(r.account.api.SetSubnets(ctx, r.cloud.provider(), r.status.ID, r.cloud.request("").PeerSubnets))
}

// aws is the cloud of an AWSVPCPeering.
type aws struct {
	spec   v1beta1.AWSVPCPeeringSpec
	status *v1beta1.AWSVPCPeeringStatus
}

func (aws) provider() rest.Provider { return rest.AWS }

func (a aws) request(cdcID string) rest.PeeringRequest {
	return rest.PeeringRequest{
		CDCID: cdcID, PeerSubnets: a.spec.PeerSubnets,
		PeerAWSAccountID: a.spec.PeerAWSAccountID, PeerVPCID: a.spec.PeerVPCID, PeerRegion: a.spec.PeerRegion,
	}
}

func (a aws) record(remote rest.Peering) { a.status.DataCentreVPCID = remote.DataCentreVPCID }

func (a aws) judge(remote rest.Peering) lifecycle.Verdict {
	return judgeByState(remote, "ACTIVE", fmt.Sprintf("accept, in account %s, the request from %s to %s",
		a.spec.PeerAWSAccountID, remote.DataCentreVPCID, a.spec.PeerVPCID))
}
