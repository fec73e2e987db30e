package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Provider is the part of the peering routes that names a cloud.
type Provider string

// The clouds.
const (
	GCP   Provider = "gcp/vpc-peers"
	AWS   Provider = "aws/vpc-peers"
	Azure Provider = "azure/vnet-peers"
)

func (p Provider) collection() string    { return "/resources/providers/" + string(p) + "/v2" }
func (p Provider) item(id string) string { return p.collection() + "/" + url.PathEscape(id) }
func (p Provider) list() string          { return "/data-sources/providers/" + string(p) + "/v2" }

// PeeringRequest asks for a peering. Each provider uses some of the fields.
type PeeringRequest struct {
	CDCID              string   `json:"cdcId"`
	PeerSubnets        []string `json:"peerSubnets"`
	PeerProjectID      string   `json:"peerProjectId,omitempty"`
	PeerVPCNetworkName string   `json:"peerVpcNetworkName,omitempty"`

	PeerAWSAccountID string `json:"peerAwsAccountId,omitempty"`
	PeerVPCID        string `json:"peerVpcId,omitempty"`
	PeerRegion       string `json:"peerRegion,omitempty"`

	PeerSubscriptionID     string `json:"peerSubscriptionId,omitempty"`
	PeerResourceGroup      string `json:"peerResourceGroup,omitempty"`
	PeerVirtualNetworkName string `json:"peerVirtualNetworkName,omitempty"`
	PeerADObjectID         string `json:"peerAdObjectId,omitempty"`
}

// Fingerprint is equal for requests that ask for the same peering. It is stored
// in open intents, so it must stay the same from one release to the next.
func (r PeeringRequest) Fingerprint() string { return fingerprint(r.identity()) }

// Differences names the fields that give other another fingerprint.
func (r PeeringRequest) Differences(other PeeringRequest) []string {
	return differences(r.identity(), other.identity())
}

func (r PeeringRequest) identity() PeeringRequest {
	r.CDCID = strings.ToLower(r.CDCID)
	r.PeerSubnets = r.SubnetSet()
	if r.PeerVPCID != "" {
		r.PeerSubnets = nil // On AWS they can be edited while an intent is open.
	}
	// Azure ignores case, and the directory's object only authorises the request.
	r.PeerSubscriptionID, r.PeerResourceGroup = strings.ToLower(r.PeerSubscriptionID), strings.ToLower(r.PeerResourceGroup)
	r.PeerVirtualNetworkName, r.PeerADObjectID = strings.ToLower(r.PeerVirtualNetworkName), ""
	return r
}

// Settings is a hash of what can be edited, and so may differ where the fingerprint doesn't.
func (r PeeringRequest) Settings() string { return fingerprint(r.SubnetSet()) }

// SubnetSet returns the subnets in order, each once.
func (r PeeringRequest) SubnetSet() []string {
	return slices.Compact(slices.Sorted(slices.Values(r.PeerSubnets)))
}

// Peering is a peering as the service shows it. In a list it has no state.
type Peering struct {
	PeeringRequest
	ID                       string `json:"id"`
	Name                     string `json:"name"`
	StatusCode               string `json:"statusCode"`
	FailureReason            string `json:"failureReason"`
	DataCentreProjectID      string `json:"dataCentreProjectId"`
	DataCentreVPCNetworkName string `json:"dataCentreVpcNetworkName"`

	DataCentreVPCID string `json:"dataCentreVpcId"`

	DataCentreSubscriptionID     string `json:"dataCentreSubscriptionId"`
	DataCentreResourceGroup      string `json:"dataCentreResourceGroup"`
	DataCentreVirtualNetworkName string `json:"dataCentreVirtualNetworkName"`
}

// AccountPeerings are the peerings of one account.
type AccountPeerings struct {
	AccountID string    `json:"accountId"`
	Peerings  []Peering `json:"peeringRequests"`
}

// CreatePeering asks for a new peering. It is not idempotent.
func (c *Client) CreatePeering(ctx context.Context, provider Provider, req PeeringRequest) (Peering, error) {
	peering, err := c.callForPeering(ctx, http.MethodPost, provider.collection(), encode(req))
	return peering, during("creating the peering", err)
}

// GetPeering reads one peering.
func (c *Client) GetPeering(ctx context.Context, provider Provider, id string) (Peering, error) {
	peering, err := c.callForPeering(ctx, http.MethodGet, provider.item(id), nil)
	return peering, during("reading peering "+id, err)
}

// SetSubnets replaces the subnets of a peering. Only AWS allows it.
func (c *Client) SetSubnets(ctx context.Context, provider Provider, id string, subnets []string) error {
	_, err := c.send(ctx, http.MethodPut, provider.item(id), encode(map[string][]string{"peerSubnets": subnets}))
	return during("changing the subnets of peering "+id, err)
}

// DeletePeering asks for a peering's removal, which may take a while.
func (c *Client) DeletePeering(ctx context.Context, provider Provider, id string) error {
	_, err := c.send(ctx, http.MethodDelete, provider.item(id), nil)
	return during("deleting peering "+id, err)
}

// ListPeerings returns all peerings with the provider that the user can see.
func (c *Client) ListPeerings(ctx context.Context, provider Provider) ([]AccountPeerings, error) {
	accounts, err := call[[]AccountPeerings](ctx, c, http.MethodGet, provider.list(), nil)
	return accounts, during("listing peerings", err)
}

func (c *Client) callForPeering(ctx context.Context, method, path string, body []byte) (Peering, error) {
	peering, err := call[Peering](ctx, c, method, path, body)
	if err == nil && peering.ID == "" {
		err = errMalformed
	}
	return peering, err
}

func during(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}
