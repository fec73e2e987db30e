package member

// StandInLicense is the licence key that has a member stand in for Hazelcast Enterprise.
// Hazelcast itself still parses the configuration, decodes requests and buffers events.
const StandInLicense = "stand-in"

// RecoveryProperty holds up the recovery of a stand-in with persistence until a
// start-up action arrives. The value is the member's
// state meanwhile: PENDING or LOAD_IN_PROGRESS.
const RecoveryProperty = "lockstep.test.recovery"

// A stand-in's WAN service takes publishers, and a sync copies the map to the
// client port of the publisher's endpoints. It replicates nothing but syncs. A change
// only makes the publisher connect to its first endpoint, or is dropped from a full queue.
//
// A test steers it through two maps of strings in the source cluster.
const (
	// WANRequests gets an entry for each request to sync, whatever comes of it:
	// the key is the sync's UUID, and the value the map's name.
	WANRequests = "lockstep-test-wan-requests"

	// WANModes holds a [WANMode] under the name of the map that it applies to.
	WANModes = "lockstep-test-wan-modes"
)

// Backups is the key in [WANModes] that steers the backups of a stand-in with persistence.
// They copy nothing, and know the modes Hold, Refuse, Fail and, once, WithholdAnswer. The
// member that is asked logs "Backup requested while" and the cluster's state.
const Backups = "lockstep-test-backups"

// WANMode is a way in which the syncs of a map, or backups, misbehave.
type WANMode string

// The modes that make something wait do so until their entry changes.
const (
	// Hold makes each member wait after half of its partitions.
	Hold WANMode = "hold"
	// Silent accepts the request, and then neither copies nor reports.
	Silent WANMode = "silent"
	// Refuse answers the request with an error.
	Refuse WANMode = "refuse"
	// Ignore accepts the request, and then reports that it was ignored.
	Ignore WANMode = "ignore"
	// Fail ends a backup in failure.
	Fail WANMode = "fail"
	// Swallow makes the request wait before it has any effect.
	Swallow WANMode = "swallow"
	// WithholdAnswer runs the sync, and makes the answer to the request wait.
	WithholdAnswer WANMode = "withhold-answer"
)
