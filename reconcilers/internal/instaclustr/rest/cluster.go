package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// Application is the software that a cluster runs.
type Application string

// The applications.
const (
	Cadence      Application = "CADENCE"
	Cassandra    Application = "APACHE_CASSANDRA"
	Kafka        Application = "KAFKA"
	KafkaConnect Application = "KAFKA_CONNECT"
	OpenSearch   Application = "OPENSEARCH"
	PostgreSQL   Application = "POSTGRESQL"
	Redis        Application = "REDIS"
	Zookeeper    Application = "APACHE_ZOOKEEPER"
)

var clusterRoutes = map[Application]string{
	Cadence:      "cadence/clusters/v2/%s",
	Cassandra:    "cassandra/clusters/v2/%s",
	Kafka:        "kafka/clusters/v2/%s",
	KafkaConnect: "kafka-connect/clusters/v2/%s",
	OpenSearch:   "opensearch/clusters/v2/%s",
	PostgreSQL:   "postgresql/clusters/v2/%s/",
	Redis:        "redis/clusters/v2/%s",
	Zookeeper:    "zookeeper/clusters/v2/%s",
}

// Known reports whether the client can read the application's clusters.
func (a Application) Known() bool { return clusterRoutes[a] != "" }

// AccountClusters are the active clusters of one account.
type AccountClusters struct {
	AccountID string           `json:"accountId"`
	Clusters  []ClusterSummary `json:"clusters"`
}

// ClusterSummary is all that a list says of a cluster.
type ClusterSummary struct {
	ID          string      `json:"id"`
	Application Application `json:"application"`
}

// Cluster has no field for the passwords that the service shows, so that they go no further.
type Cluster struct {
	ID          string       `json:"id"`
	Name        string       `json:"name"`
	DataCentres []DataCentre `json:"dataCentres"`
}

// DataCentre is the part of a cluster that is in one region.
type DataCentre struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// ListClusters returns all active clusters that the user can see.
func (c *Client) ListClusters(ctx context.Context) ([]AccountClusters, error) {
	accounts, err := call[[]AccountClusters](ctx, c, http.MethodGet, "/data-sources/clusters/v2", nil)
	return accounts, during("listing clusters", err)
}

// GetCluster reads one cluster of a known application.
func (c *Client) GetCluster(ctx context.Context, listed ClusterSummary) (Cluster, error) {
	path := "/resources/applications/" + fmt.Sprintf(clusterRoutes[listed.Application], url.PathEscape(listed.ID))
	cluster, err := call[Cluster](ctx, c, http.MethodGet, path, nil)
	return cluster, during("reading cluster "+listed.ID, err)
}
