package config

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// The states of a publisher that Lockstep sets.
const (
	Replicating = "REPLICATING"
	Stopped     = "STOPPED"
)

// The ways in which a sync finds what to send.
const (
	SendAll     = "NONE"
	MerkleTrees = "MERKLE_TREES"
)

// WANRef ties a map to a scheme.
type WANRef struct {
	MergePolicy  string `yaml:"merge-policy-class-name"`
	Republishing bool   `yaml:"republishing-enabled"`
}

// SchemeOf names the scheme that holds a map's publishers.
func SchemeOf(mapName string) string { return mapName + "-default" }

// WANRefOf is the reference that every map is created with. While the scheme does not exist
// it does nothing, even on open-source members.
func WANRefOf(mapName string) map[string]WANRef {
	return map[string]WANRef{SchemeOf(mapName): {"com.hazelcast.spi.merge.PassThroughMergePolicy", true}}
}

// Scheme has publishers by their ids.
type Scheme struct {
	Publishers map[string]Publisher `yaml:"batch-publisher"`
}

// Publisher sends changes to another cluster.
type Publisher struct {
	ClusterName           string  `yaml:"cluster-name"`
	Endpoints             string  `yaml:"target-endpoints"`
	QueueCapacity         int32   `yaml:"queue-capacity"`
	QueueFullBehavior     string  `yaml:"queue-full-behavior"`
	BatchSize             int32   `yaml:"batch-size"`
	BatchMaxDelayMillis   int32   `yaml:"batch-max-delay-millis"`
	ResponseTimeoutMillis int32   `yaml:"response-timeout-millis"`
	AcknowledgeType       string  `yaml:"acknowledge-type"`
	InitialState          string  `yaml:"initial-publisher-state"`
	Sync                  WANSync `yaml:"sync"`
}

// WANSync tunes a publisher's syncs.
type WANSync struct {
	Strategy string `yaml:"consistency-check-strategy"`
}

// PublisherOf converts a spec.
func PublisherOf(s v1alpha1.WanReplicationSpec) Publisher {
	var endpoints []string
	for endpoint := range strings.FieldsSeq(strings.ReplaceAll(s.Endpoints, ",", " ")) {
		if _, _, err := net.SplitHostPort(endpoint); err != nil {
			endpoint = net.JoinHostPort(strings.Trim(endpoint, "[]"), strconv.Itoa(DefaultWANPort))
		}
		endpoints = append(endpoints, endpoint)
	}
	return Publisher{
		ClusterName:           s.TargetClusterName,
		Endpoints:             strings.Join(endpoints, ","),
		QueueCapacity:         s.Queue.Capacity,
		QueueFullBehavior:     s.Queue.FullBehavior,
		BatchSize:             s.Batch.Size,
		BatchMaxDelayMillis:   s.Batch.MaximumDelay,
		ResponseTimeoutMillis: s.Acknowledgement.Timeout,
		AcknowledgeType:       s.Acknowledgement.Type,
		InitialState:          Replicating,
		Sync:                  WANSync{cmp.Or(s.SyncConsistencyCheckStrategy, SendAll)},
	}
}

// Publish enters a publisher in a scheme.
func (l *Live) Publish(scheme, id string, p Publisher) {
	if l.Schemes == nil {
		l.Schemes = map[string]Scheme{}
	}
	if l.Schemes[scheme].Publishers == nil {
		l.Schemes[scheme] = Scheme{map[string]Publisher{}}
	}
	l.Schemes[scheme].Publishers[id] = p
}
