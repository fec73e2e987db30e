package instaclustr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func TestAnAWSPeeringSaysWhatToAcceptAndFollowsItsSubnets(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{KeepTombstones: true})
	s.start()
	o := s.createSpecimen(instaclustr.AWSPeering, 0)
	s.AwaitReady(o.Unstructured)
	id, remote := o.status("id"), s.remotePeering(o)
	assert.Equal(t, s.peeringRequest(o.kind, 0), remote.PeeringRequest)
	assert.Equal(t, remote.DataCentreVPCID, o.status("dataCentreVpcId"))
	enter := func(state string) {
		s.account.SetState(id, state, "")
		s.Reconcile(o.Unstructured)
	}

	enter("pending-acceptance")
	assert.Contains(t, s.awaitWaiting(o.Unstructured, "AwaitingPeer"), "accept, in account 012345678901, the request from "+remote.DataCentreVPCID)
	enter("rejected")
	assert.Contains(t, s.awaitStalled(o.Unstructured, "Failed"), "rejected")
	enter("active")

	check := s.change(o)
	s.AwaitReady(o.Unstructured)
	check()
	s.account.SetSubnets(id, "10.99.0.0/16")
	s.Reconcile(o.Unstructured)
	s.AwaitReady(o.Unstructured)
	check()

	s.patch(o.Unstructured, `{"spec":{"peerSubnets":["203.0.113.0/24"]}}`)
	assert.Contains(t, s.awaitStalled(o.Unstructured, "Refused"), "not a private subnet")
	s.change(o)

	// The tombstone stays in the list, and must not pass for a match.
	enter("deleted")
	s.awaitOnlyRemote([]specimen{o})
	assert.NotEqual(t, id, o.status("id"))
}

func TestAnAzurePeeringSaysWhatItsOtherSideNeeds(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	o := s.createSpecimen(instaclustr.AzurePeering, 0)
	s.AwaitReady(o.Unstructured)
	remote := s.remotePeering(o)
	assert.Equal(t, s.peeringRequest(o.kind, 0), remote.PeeringRequest)

	s.account.SetState(remote.ID, "INACTIVE", "")
	s.Reconcile(o.Unstructured)

	message := s.awaitWaiting(o.Unstructured, "AwaitingPeer")
	for field, want := range map[string]string{
		"dataCentreSubscriptionId":     remote.DataCentreSubscriptionID,
		"dataCentreResourceGroup":      remote.DataCentreResourceGroup,
		"dataCentreVirtualNetworkName": remote.DataCentreVirtualNetworkName,
	} {
		assert.Equal(t, want, o.status(field))
		assert.Contains(t, message, want)
	}
}
