package instaclustr

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"
)

// PeeringRequest is what a customer asks for.
type PeeringRequest struct {
	CDCID              string   `json:"cdcId"`
	PeerProjectID      string   `json:"peerProjectId"`
	PeerVPCNetworkName string   `json:"peerVpcNetworkName"`
	PeerSubnets        []string `json:"peerSubnets"`
}

// Peering is a GCP VPC peering as the API shows it.
type Peering struct {
	PeeringRequest
	ID                       string `json:"id"`
	Name                     string `json:"name"`
	DataCentreProjectID      string `json:"dataCentreProjectId"`
	DataCentreVPCNetworkName string `json:"dataCentreVpcNetworkName"`
	StatusCode               string `json:"statusCode,omitempty"`
	FailureReason            string `json:"failureReason,omitempty"`
}

type peering struct {
	Peering
	created, deleted     time.Time
	visible, provisioned bool
}

// Peerings returns all that exist, visible or not, oldest first.
func (a *Account) Peerings() []Peering {
	defer a.lock()()
	all := make([]Peering, len(a.peerings))
	for i, p := range a.peerings {
		all[i] = p.Peering
	}
	return all
}

// AddPeering makes a peering as somebody would in the console, and returns its id.
func (a *Account) AddPeering(req PeeringRequest) string {
	defer a.lock()()
	return a.add(req).ID
}

// RemovePeering makes a peering vanish at once.
func (a *Account) RemovePeering(id string) {
	defer a.lock()()
	a.peerings = slices.DeleteFunc(a.peerings, func(p *peering) bool { return p.ID == id })
}

// SetPeeringState puts a peering in a state, where it stays.
func (a *Account) SetPeeringState(id, statusCode, failureReason string) {
	defer a.lock()()
	for _, p := range a.peerings {
		if p.ID == id {
			p.StatusCode, p.FailureReason, p.provisioned = statusCode, failureReason, true
		}
	}
}

func (a *Account) add(req PeeringRequest) *peering {
	id := uuid.NewString()
	// The service promises no order, so give back another than was sent.
	req.PeerSubnets = slices.Clone(req.PeerSubnets)
	slices.Reverse(req.PeerSubnets)
	p := &peering{created: time.Now(), Peering: Peering{
		PeeringRequest:           req,
		ID:                       id,
		Name:                     "peering-" + id[:8],
		DataCentreProjectID:      "instaclustr-" + a.ID[:8],
		DataCentreVPCNetworkName: "network-" + id[:8],
		StatusCode:               "GENESIS",
	}}
	a.peerings = append(a.peerings, p)
	return p
}

func (a *Account) advancePeerings() {
	a.peerings = slices.DeleteFunc(a.peerings, func(p *peering) bool {
		return !p.deleted.IsZero() && a.completed(Deletion, p.deleted, a.behaviour.DeletionTime)
	})
	for _, p := range a.peerings {
		p.visible = p.visible || a.completed(Visibility, p.created, a.behaviour.VisibilityLag)
		switch {
		case p.provisioned:
		case a.completed(Provisioning, p.created, a.behaviour.ProvisioningTime):
			p.StatusCode, p.provisioned = "ACTIVE", true
		default:
			p.StatusCode = "PROVISIONING"
		}
	}
}

func (a *Account) createPeering(r request) answer {
	if r.contentType != "application/json" {
		return failure(http.StatusUnsupportedMediaType, "send application/json")
	}
	var req PeeringRequest
	if err := json.Unmarshal(r.body, &req); err != nil {
		return failure(http.StatusBadRequest, err.Error())
	}
	if err := req.validate(); err != nil {
		return failure(http.StatusBadRequest, err.Error())
	}
	defer a.lock()()
	if a.behaviour.RefuseDuplicates && slices.ContainsFunc(a.peerings, req.equals) {
		return failure(http.StatusConflict, "these networks are already peered")
	}
	return answerWith(http.StatusAccepted, a.add(req).Peering)
}

func (a *Account) getPeering(r request) answer {
	defer a.lock()()
	if p := a.visiblePeering(r.id); p != nil {
		return answerWith(http.StatusOK, p.Peering)
	}
	return failure(http.StatusNotFound, "no such peering")
}

func (a *Account) deletePeering(r request) answer {
	defer a.lock()()
	p := a.visiblePeering(r.id)
	if p == nil {
		return failure(http.StatusNotFound, "no such peering")
	}
	if p.deleted.IsZero() {
		p.deleted = time.Now()
	}
	return answer{status: http.StatusNoContent}
}

func (a *Account) listPeerings(request) answer {
	type accountPeerings struct {
		AccountID string    `json:"accountId"`
		Peerings  []Peering `json:"peeringRequests"`
	}
	list := accountPeerings{AccountID: a.ID, Peerings: []Peering{}}
	defer a.lock()()
	for _, p := range a.peerings {
		if p.visible {
			summary := p.Peering
			summary.StatusCode, summary.FailureReason = "", ""
			list.Peerings = append(list.Peerings, summary)
		}
	}
	return answerWith(http.StatusOK, []accountPeerings{list})
}

func (a *Account) visiblePeering(id string) *peering {
	for _, p := range a.peerings {
		if p.ID == id && p.visible {
			return p
		}
	}
	return nil
}

func (r PeeringRequest) validate() error {
	if r.PeerProjectID == "" || r.PeerVPCNetworkName == "" || len(r.PeerSubnets) == 0 {
		return errors.New("peerProjectId, peerVpcNetworkName and peerSubnets are required")
	}
	if uuid.Validate(r.CDCID) != nil {
		return errors.New("cdcId must be a UUID")
	}
	for _, subnet := range r.PeerSubnets {
		if prefix, err := netip.ParsePrefix(subnet); err != nil || !prefix.Addr().IsPrivate() {
			return errors.New(subnet + " is not a private subnet")
		}
	}
	return nil
}

func (r PeeringRequest) equals(p *peering) bool {
	return r.CDCID == p.CDCID && r.PeerProjectID == p.PeerProjectID && r.PeerVPCNetworkName == p.PeerVPCNetworkName &&
		slices.Equal(slices.Sorted(slices.Values(r.PeerSubnets)), slices.Sorted(slices.Values(p.PeerSubnets)))
}
