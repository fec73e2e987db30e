package config

import (
	"go.yaml.in/yaml/v3"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// Where the volumes are mounted. These are the Platform Operator's paths, so
// that its data is found.
const (
	PersistenceFolder = "/data/persistence"
	CPFolder          = "/data/cp-data"
)

// DataFolder is where, on its volume, a new cluster persists its data.
const DataFolder = "base-dir"

// PersistIn names the folder with the data and the backups of a cluster that has persistence.
func (e *enterprise) PersistIn(baseDir string) {
	if e.Persistence != nil {
		e.Persistence.BaseDir, e.Persistence.BackupDir = baseDir, baseDir+"/hot-backup"
	}
}

// BaseDirIn returns the folder in which a members' file has them persist, if it names one.
func BaseDirIn(file []byte) string {
	var root struct {
		Hazelcast struct {
			Persistence struct {
				BaseDir string `yaml:"base-dir"`
			}
		}
	}
	_ = yaml.Unmarshal(file, &root) // A damaged file names none.
	return root.Hazelcast.Persistence.BaseDir
}

// DeviceFolder is where a local device is mounted.
func DeviceFolder(name string) string { return "/data/tiered-storage/" + name }

type enterprise struct {
	Persistence    *persistence      `yaml:"persistence,omitempty"`
	CPSubsystem    *cpSubsystem      `yaml:"cp-subsystem,omitempty"`
	NativeMemory   *nativeMemory     `yaml:"native-memory,omitempty"`
	LocalDevices   map[string]device `yaml:"local-device,omitempty"`
	CodeNamespaces *codeNamespaces   `yaml:"user-code-namespaces,omitempty"`
}

type persistence struct {
	Enabled           bool   `yaml:"enabled"`
	BaseDir           string `yaml:"base-dir"`
	BackupDir         string `yaml:"backup-dir"`
	RecoveryPolicy    string `yaml:"cluster-data-recovery-policy"`
	AutoRemoveStale   bool   `yaml:"auto-remove-stale-data"`
	ValidationTimeout int32  `yaml:"validation-timeout-seconds,omitempty"`
	DataLoadTimeout   int32  `yaml:"data-load-timeout-seconds,omitempty"`
}

var recoveryPolicies = map[v1alpha1.RecoveryPolicy]string{
	v1alpha1.FullRecoveryOnly:            "FULL_RECOVERY_ONLY",
	v1alpha1.PartialRecoveryMostRecent:   "PARTIAL_RECOVERY_MOST_RECENT",
	v1alpha1.PartialRecoveryMostComplete: "PARTIAL_RECOVERY_MOST_COMPLETE",
}

type cpSubsystem struct {
	MemberCount         int32  `yaml:"cp-member-count"`
	GroupSize           int32  `yaml:"group-size"`
	Persistent          bool   `yaml:"persistence-enabled"`
	BaseDir             string `yaml:"base-dir"`
	SessionTTL          *int32 `yaml:"session-time-to-live-seconds,omitempty"`
	SessionHeartbeat    *int32 `yaml:"session-heartbeat-interval-seconds,omitempty"`
	AutoRemoval         *int32 `yaml:"missing-cp-member-auto-removal-seconds,omitempty"`
	FailOnIndeterminate *bool  `yaml:"fail-on-indeterminate-operation-state,omitempty"`
	DataLoadTimeout     *int32 `yaml:"data-load-timeout-seconds,omitempty"`
}

type nativeMemory struct {
	Enabled       bool     `yaml:"enabled"`
	Allocator     string   `yaml:"allocator-type"`
	Capacity      Capacity `yaml:"capacity"`
	MinBlockSize  int32    `yaml:"min-block-size,omitempty"`
	PageSize      int32    `yaml:"page-size,omitempty"`
	MetadataSpace int32    `yaml:"metadata-space-percentage,omitempty"`
}

type device struct {
	BaseDir      string   `yaml:"base-dir"`
	Capacity     Capacity `yaml:"capacity"`
	BlockSize    int32    `yaml:"block-size"`
	ReadThreads  int32    `yaml:"read-io-thread-count"`
	WriteThreads int32    `yaml:"write-io-thread-count"`
}

type codeNamespaces struct {
	Enabled bool         `yaml:"enabled"`
	Filter  *classFilter `yaml:"class-filter,omitempty"`
}

func enterpriseOf(spec *v1alpha1.HazelcastSpec) enterprise {
	e := enterprise{LocalDevices: map[string]device{}}
	if p := spec.Persistence; p != nil {
		e.Persistence = &persistence{
			Enabled: true, RecoveryPolicy: recoveryPolicies[p.ClusterDataRecoveryPolicy],
			// A member that a partial start left out can join only without its data.
			AutoRemoveStale:   p.ClusterDataRecoveryPolicy != v1alpha1.FullRecoveryOnly,
			ValidationTimeout: p.DataRecoveryTimeout, DataLoadTimeout: p.DataRecoveryTimeout,
		}
		e.PersistIn(PersistenceFolder + "/" + DataFolder)
	}
	if cp := spec.CPSubsystem; cp != nil {
		e.CPSubsystem = &cpSubsystem{
			spec.Size(), spec.Size(), true, CPFolder, cp.SessionTTLSeconds, cp.SessionHeartbeatIntervalSeconds,
			cp.MissingCPMemberAutoRemovalSeconds, cp.FailOnIndeterminateOperationState, cp.DataLoadTimeoutSeconds,
		}
		if cp.PVC == nil {
			e.CPSubsystem.BaseDir = PersistenceFolder + "/cp-data"
		}
	}
	if m := spec.NativeMemory; m != nil {
		e.NativeMemory = &nativeMemory{true, m.AllocatorType, megabytes(m.Size.Value()), m.MinBlockSize, m.PageSize, m.MetadataSpacePercentage}
	}
	for _, d := range spec.LocalDevices {
		e.LocalDevices[d.Name] = device{DeviceFolder(d.Name), megabytes(d.PVC.RequestStorage.Value()), d.BlockSize, d.ReadIOThreadCount, d.WriteIOThreadCount}
	}
	if n := spec.UserCodeNamespaces; n != nil {
		e.CodeNamespaces = &codeNamespaces{true, filterOf(n.ClassFilter)}
	}
	return e
}
