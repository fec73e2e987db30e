package config

import (
	"maps"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// Settings are what a member reads only when it starts.
type Settings struct {
	ClusterName        string            `yaml:"cluster-name"`
	Properties         map[string]string `yaml:"properties"`
	Network            network           `yaml:"advanced-network"`
	PartitionGroup     *partitionGroup   `yaml:"partition-group,omitempty"`
	Jet                jet               `yaml:"jet"`
	SQL                *sql              `yaml:"sql,omitempty"`
	Serialization      *serialization    `yaml:"serialization,omitempty"`
	ManagementCenter   *managementCenter `yaml:"management-center,omitempty"`
	UserCodeDeployment Switch            `yaml:"user-code-deployment,omitempty"`
	enterprise         `yaml:",inline"`
}

// GracefulShutdownSeconds is how long a stopping member may hand over its data.
const GracefulShutdownSeconds = 570

// defaultProperties apply unless the spec sets them.
var defaultProperties = map[string]string{
	"hazelcast.phone.home.enabled": "false",
	// By default a member that gets SIGTERM stops without handing over its data.
	"hazelcast.shutdownhook.policy":        "GRACEFUL",
	"hazelcast.graceful.shutdown.max.wait": strconv.Itoa(GracefulShutdownSeconds),
	// Members that start at once can form two clusters, which would otherwise
	// stay apart for five minutes.
	"hazelcast.merge.first.run.delay.seconds": "30",
	"hazelcast.merge.next.run.delay.seconds":  "30",
}

// SettingsOf converts a cluster's spec.
func SettingsOf(hz *v1alpha1.Hazelcast) Settings {
	spec := &hz.Spec
	s := Settings{
		ClusterName:      spec.ClusterName,
		Properties:       maps.Clone(defaultProperties),
		Network:          networkOf(hz),
		Jet:              jetOf(spec.Jet),
		Serialization:    serializationOf(spec.Serialization),
		ManagementCenter: (*managementCenter)(spec.ManagementCenter),
		SQL:              (*sql)(spec.SQL),
		enterprise:       enterpriseOf(spec),
	}
	if spec.LicenseSecret() != "" {
		// It completes a rolling upgrade to the next minor version.
		s.Properties["hazelcast.cluster.version.auto.upgrade.enabled"] = "true"
	}
	maps.Copy(s.Properties, spec.Properties)
	if mode := spec.HighAvailabilityMode; mode != "" {
		s.PartitionGroup = &partitionGroup{true, string(mode) + "_AWARE"}
	}
	s.UserCodeDeployment.Enabled = spec.UserCodeDeployment != nil && spec.UserCodeDeployment.ClientEnabled
	return s
}

type partitionGroup struct {
	Enabled bool   `yaml:"enabled"`
	Type    string `yaml:"group-type"`
}

type managementCenter struct {
	ScriptingEnabled  bool `yaml:"scripting-enabled"`
	ConsoleEnabled    bool `yaml:"console-enabled"`
	DataAccessEnabled bool `yaml:"data-access-enabled"`
}

type sql struct {
	StatementTimeout          int32 `yaml:"statement-timeout-millis"`
	CatalogPersistenceEnabled bool  `yaml:"catalog-persistence-enabled"`
}

type jet struct {
	Enabled        bool `yaml:"enabled"`
	ResourceUpload bool `yaml:"resource-upload-enabled"`
	jetInstance    `yaml:",inline"`
	EdgeDefaults   *jetEdges `yaml:"edge-defaults,omitempty"`
}

type jetInstance struct {
	CooperativeThreadCount         *int32 `yaml:"cooperative-thread-count,omitempty"`
	FlowControlPeriodMillis        *int32 `yaml:"flow-control-period,omitempty"`
	BackupCount                    *int32 `yaml:"backup-count,omitempty"`
	ScaleUpDelayMillis             *int32 `yaml:"scale-up-delay-millis,omitempty"`
	LosslessRestartEnabled         bool   `yaml:"lossless-restart-enabled,omitempty"`
	MaxProcessorAccumulatedRecords *int64 `yaml:"max-processor-accumulated-records,omitempty"`
}

type jetEdges struct {
	QueueSize               *int32 `yaml:"queue-size,omitempty"`
	PacketSizeLimit         *int32 `yaml:"packet-size-limit,omitempty"`
	ReceiveWindowMultiplier *int32 `yaml:"receive-window-multiplier,omitempty"`
}

func jetOf(spec *v1alpha1.Jet) jet {
	if spec == nil {
		return jet{Enabled: true}
	}
	return jet{
		Enabled:        ptr.Deref(spec.Enabled, true),
		ResourceUpload: spec.ResourceUploadEnabled,
		jetInstance:    jetInstance(ptr.Deref(spec.Instance, v1alpha1.JetInstance{})),
		EdgeDefaults:   (*jetEdges)(spec.EdgeDefaults),
	}
}
