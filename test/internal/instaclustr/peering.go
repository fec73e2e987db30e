package instaclustr

import (
	"errors"
	"net/http"
	"net/netip"
	"reflect"
	"slices"

	"github.com/google/uuid"
)

// PeeringRequest is what a customer asks for. Each cloud has its own fields.
type PeeringRequest struct {
	CDCID       string   `json:"cdcId"`
	PeerSubnets []string `json:"peerSubnets"`

	PeerProjectID      string `json:"peerProjectId,omitempty"`
	PeerVPCNetworkName string `json:"peerVpcNetworkName,omitempty"`

	PeerAWSAccountID string `json:"peerAwsAccountId,omitempty"`
	PeerVPCID        string `json:"peerVpcId,omitempty"`
	PeerRegion       string `json:"peerRegion,omitempty"`

	PeerSubscriptionID     string `json:"peerSubscriptionId,omitempty"`
	PeerResourceGroup      string `json:"peerResourceGroup,omitempty"`
	PeerVirtualNetworkName string `json:"peerVirtualNetworkName,omitempty"`
	PeerADObjectID         string `json:"peerAdObjectId,omitempty"`
}

// Peering is a peering as the API shows it.
type Peering struct {
	PeeringRequest
	ID            string `json:"id"`
	Name          string `json:"name,omitempty"`
	StatusCode    string `json:"statusCode,omitempty"`
	FailureReason string `json:"failureReason,omitempty"`

	DataCentreProjectID          string `json:"dataCentreProjectId,omitempty"`
	DataCentreVPCNetworkName     string `json:"dataCentreVpcNetworkName,omitempty"`
	DataCentreVPCID              string `json:"dataCentreVpcId,omitempty"`
	DataCentreSubscriptionID     string `json:"dataCentreSubscriptionId,omitempty"`
	DataCentreResourceGroup      string `json:"dataCentreResourceGroup,omitempty"`
	DataCentreVirtualNetworkName string `json:"dataCentreVirtualNetworkName,omitempty"`
}

// Peerings returns all that exist, visible or not, oldest first.
func (a *Account) Peerings() []Peering {
	defer a.lock()()
	var all []Peering
	for _, r := range a.resources {
		if r.kind != KafkaMirror && r.state != tombstone {
			all = append(all, a.showPeering(r))
		}
	}
	return all
}

// AddPeering makes a peering as somebody would in the console, and returns its id.
func (a *Account) AddPeering(req PeeringRequest) string {
	defer a.lock()()
	return a.add(resource{kind: req.kind(), peering: req}).id
}

// SetSubnets changes a peering as somebody would in the console.
func (a *Account) SetSubnets(id string, subnets ...string) {
	a.edit(id, func(r *resource) { r.peering.PeerSubnets = subnets })
}

func (a *Account) showPeering(r *resource) Peering {
	p := Peering{PeeringRequest: r.peering, ID: r.id, StatusCode: r.state}
	// The service promises no order, so give back another than was sent.
	p.PeerSubnets = slices.Clone(p.PeerSubnets)
	slices.Reverse(p.PeerSubnets)
	owner, network := "instaclustr-"+a.ID[:8], "network-"+r.id[:8]
	if r.kind == AWSPeering {
		p.DataCentreVPCID = "vpc-" + r.id[:8]
		return p
	}
	p.Name, p.FailureReason = "peering-"+r.id[:8], r.failureReason
	if r.kind == GCPPeering {
		p.DataCentreProjectID, p.DataCentreVPCNetworkName = owner, network
	} else {
		p.DataCentreSubscriptionID, p.DataCentreResourceGroup, p.DataCentreVirtualNetworkName = a.ID, owner, network
	}
	return p
}

func (a *Account) createPeering(req request) answer {
	return withBody(req, func(wanted PeeringRequest) answer {
		if wanted.kind() != req.kind {
			return failure(http.StatusBadRequest, "a field that this cloud requires is missing")
		}
		defer a.lock()()
		if a.refusesDuplicate(wanted.equals) {
			return failure(http.StatusConflict, "these networks are already peered")
		}
		return answerWith(http.StatusAccepted, a.showPeering(a.add(resource{kind: req.kind, peering: wanted})))
	})
}

func (a *Account) getPeering(req request) answer {
	return a.onResource(req, func(r *resource) answer { return answerWith(http.StatusOK, a.showPeering(r)) })
}

func (a *Account) updatePeering(req request) answer {
	return withBody(req, func(change subnetsChange) answer {
		return a.onResource(req, func(r *resource) answer {
			r.peering.PeerSubnets = change.PeerSubnets
			return answerWith(http.StatusAccepted, a.showPeering(r))
		})
	})
}

func (a *Account) listPeerings(req request) answer {
	type accountPeerings struct {
		AccountID string    `json:"accountId"`
		Peerings  []Peering `json:"peeringRequests"`
	}
	list := accountPeerings{AccountID: a.ID, Peerings: []Peering{}}
	defer a.lock()()
	for _, r := range a.resources {
		if r.kind == req.kind && r.visible {
			summary := a.showPeering(r)
			summary.StatusCode, summary.FailureReason = "", ""
			list.Peerings = append(list.Peerings, summary)
		}
	}
	return wrapList(a, len(list.Peerings), list)
}

// kind is that of the cloud whose required fields the request has.
func (p PeeringRequest) kind() Kind {
	all := func(values ...string) bool { return !slices.Contains(values, "") }
	switch {
	case all(p.PeerProjectID, p.PeerVPCNetworkName):
		return GCPPeering
	case all(p.PeerAWSAccountID, p.PeerVPCID, p.PeerRegion):
		return AWSPeering
	case all(p.PeerSubscriptionID, p.PeerResourceGroup, p.PeerVirtualNetworkName):
		return AzurePeering
	default:
		return ""
	}
}

func (p PeeringRequest) validate() error {
	if uuid.Validate(p.CDCID) != nil {
		return errors.New("cdcId must be a UUID")
	}
	return subnetsChange{p.PeerSubnets}.validate()
}

func (p PeeringRequest) equals(r *resource) bool {
	other := r.peering
	p.PeerSubnets, other.PeerSubnets = slices.Sorted(slices.Values(p.PeerSubnets)), slices.Sorted(slices.Values(other.PeerSubnets))
	return reflect.DeepEqual(p, other)
}

type subnetsChange struct {
	PeerSubnets []string `json:"peerSubnets"`
}

func (c subnetsChange) validate() error {
	if len(c.PeerSubnets) == 0 {
		return errors.New("peerSubnets is required")
	}
	for _, subnet := range c.PeerSubnets {
		if prefix, err := netip.ParsePrefix(subnet); err != nil || !prefix.Addr().IsPrivate() {
			return errors.New(subnet + " is not a private subnet")
		}
	}
	return nil
}
