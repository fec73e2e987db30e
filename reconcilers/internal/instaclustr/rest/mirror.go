package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
)

const mirrors = "/resources/applications/kafka_connect/mirrors/v2"

func mirrorPath(id string) string { return mirrors + "/" + url.PathEscape(id) }

// MirrorRequest asks for a mirror.
type MirrorRequest struct {
	ConnectClusterID string   `json:"kafkaConnectClusterId"`
	TargetLatency    int32    `json:"targetLatency"`
	MaxTasks         int32    `json:"maxTasks"`
	TopicsRegex      string   `json:"topicsRegex"`
	RenameTopics     bool     `json:"renameMirroredTopics"`
	Sources          []Source `json:"sourceCluster"`
}

// Source is the cluster to copy from.
type Source struct {
	Alias    string           `json:"alias"`
	Managed  []ManagedSource  `json:"managedCluster,omitempty"`
	External []ExternalSource `json:"externalCluster,omitempty"`
}

// ManagedSource is a cluster at Instaclustr.
type ManagedSource struct {
	ClusterID     string `json:"sourceKafkaClusterId"`
	UsePrivateIPs bool   `json:"usePrivateIps"`
}

// ExternalSource is a cluster elsewhere. Its properties are secret.
type ExternalSource struct {
	Properties string `json:"sourceConnectionProperties"`
}

// Fingerprint is equal for requests that ask for the same mirror. It leaves out
// the latency, which can be edited, and the properties, which the service may
// not show as they were sent. It is stored in open intents, so it must stay the
// same from one release to the next.
func (r MirrorRequest) Fingerprint() string { return fingerprint(r.identity()) }

// Differences names the fields that give other another fingerprint.
func (r MirrorRequest) Differences(other MirrorRequest) []string {
	return differences(r.identity(), other.identity())
}

// Settings is a hash of what can be edited, and so may differ where the fingerprint doesn't.
func (r MirrorRequest) Settings() string { return fingerprint(r.TargetLatency) }

func (r MirrorRequest) identity() MirrorRequest {
	r.ConnectClusterID, r.TargetLatency = strings.ToLower(r.ConnectClusterID), 0
	sources := make([]Source, len(r.Sources))
	for i, source := range r.Sources {
		sources[i].Alias = source.Alias
		for _, managed := range source.Managed {
			sources[i].Managed = append(sources[i].Managed, ManagedSource{strings.ToLower(managed.ClusterID), managed.UsePrivateIPs})
		}
	}
	r.Sources = sources
	return r
}

// Mirror is a mirror as the service shows it. In a list it has no state.
type Mirror struct {
	MirrorRequest
	ID            string `json:"id"`
	Status        string `json:"status"`
	ConnectorName string `json:"connectorName"`
	// Connectors have no field for their config, so that it goes no further.
	Connectors []struct{ Name, Status string } `json:"connectors"`
	Topics     []struct {
		Name string
		// The description declares numbers, and its examples quote them.
		AverageLatency, AverageRate json.RawMessage
	} `json:"mirroredTopics"`
}

// CreateMirror asks for a new mirror. It is not idempotent.
func (c *Client) CreateMirror(ctx context.Context, req MirrorRequest) (Mirror, error) {
	mirror, err := c.callForMirror(ctx, http.MethodPost, mirrors, encode(req))
	return mirror, during("creating the mirror", err)
}

// GetMirror reads one mirror.
func (c *Client) GetMirror(ctx context.Context, id string) (Mirror, error) {
	mirror, err := c.callForMirror(ctx, http.MethodGet, mirrorPath(id), nil)
	return mirror, during("reading mirror "+id, err)
}

// SetTargetLatency changes all that can change of a mirror.
func (c *Client) SetTargetLatency(ctx context.Context, id string, milliseconds int32) error {
	_, err := c.send(ctx, http.MethodPut, mirrorPath(id), encode(map[string]int32{"targetLatency": milliseconds}))
	return during("changing mirror "+id, err)
}

// DeleteMirror asks for a mirror's removal, which may take a while.
func (c *Client) DeleteMirror(ctx context.Context, id string) error {
	_, err := c.send(ctx, http.MethodDelete, mirrorPath(id), nil)
	return during("deleting mirror "+id, err)
}

// ListMirrors returns those of one Kafka Connect cluster.
func (c *Client) ListMirrors(ctx context.Context, clusterID string) ([]Mirror, error) {
	path := "/data-sources/kafka_connect_cluster/" + url.PathEscape(clusterID) + "/mirrors/v2/"
	clusters, err := call[[]struct{ Mirrors []Mirror }](ctx, c, http.MethodGet, path, nil)
	var all []Mirror
	for _, cluster := range clusters {
		all = append(all, cluster.Mirrors...)
	}
	return all, during("listing mirrors", err)
}

func (c *Client) callForMirror(ctx context.Context, method, path string, body []byte) (Mirror, error) {
	mirror, err := call[Mirror](ctx, c, method, path, body)
	if err == nil && mirror.ID == "" {
		err = errMalformed
	}
	return mirror, err
}
