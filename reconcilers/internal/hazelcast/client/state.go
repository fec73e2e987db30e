package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeChangeClusterState = 0x200200
	typeGetMemberState     = 0x200B00
	typePartialStart       = 0x201D00
	typeForceStart         = 0x201E00

	activeStateID = 0
)

// The states of a cluster that Lockstep acts on.
const (
	Active  = "ACTIVE"
	Passive = "PASSIVE"
)

// State is a member's view of itself and of its cluster.
type State struct {
	NodeState, ClusterState string
	Master, Lite            bool
	OwnedPartitions         int32
	// Peers are the sorted addresses of the cluster's members, this one included.
	Peers    []string
	Recovery Recovery
	Backup   Backup
	WAN      WANStats
}

// Recovery is how far the cluster is with loading persisted data.
type Recovery struct {
	// Status is UNKNOWN, IN_PROGRESS, FAILED or SUCCEEDED.
	Status                    string           `json:"hotRestartStatus"`
	RemainingValidationMillis int64            `json:"remainingValidationTimeMillis"`
	RemainingDataLoadMillis   int64            `json:"remainingDataLoadTimeMillis"`
	Members                   []MemberRecovery `json:"memberHotRestartStatuses"`
}

// MemberRecovery is one member's part in a recovery.
type MemberRecovery struct {
	// Status is PENDING, LOAD_IN_PROGRESS, SUCCESSFUL or FAILED.
	Status string `json:"status"`
}

// State may be a second old.
func (c *Client) State(ctx context.Context) (State, error) {
	var text string
	if err := c.call(ctx, typeGetMemberState, nil, func(r *wire.Reader) { text = r.Text() }); err != nil {
		return State{}, err
	}
	var answer struct {
		TimedMemberState struct {
			Master, Lite bool
			MemberList   []string
			MemberState  struct {
				NodeState               struct{ NodeState, ClusterState string }
				MemberPartitionState    struct{ Partitions []int32 }
				ClusterHotRestartStatus Recovery
				HotRestartState         Backup
				WANStats                WANStats
			}
		}
	}
	if err := json.Unmarshal([]byte(text), &answer); err != nil {
		return State{}, fmt.Errorf("the member has no state to tell yet: %w", err)
	}
	timed := answer.TimedMemberState
	return State{
		NodeState:       timed.MemberState.NodeState.NodeState,
		ClusterState:    timed.MemberState.NodeState.ClusterState,
		Master:          timed.Master,
		Lite:            timed.Lite,
		OwnedPartitions: int32(len(timed.MemberState.MemberPartitionState.Partitions)),
		Peers:           slices.Sorted(slices.Values(timed.MemberList)),
		Recovery:        timed.MemberState.ClusterHotRestartStatus,
		Backup:          timed.MemberState.HotRestartState,
		WAN:             timed.MemberState.WANStats,
	}, nil
}

// Health is a member's judgement of its cluster at this moment.
type Health struct {
	// ClusterSafe says that this member's backups are in sync and nothing migrates.
	ClusterSafe bool
	ClusterSize int
	// ClusterState is one such as [Active].
	ClusterState string
}

// direct uses no proxy, and keeps no connection to a pod that may soon be gone.
var direct = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Health asks over REST: the safety in the member's state is up to a minute old.
func (c *Client) Health(ctx context.Context) (Health, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	url := "http://" + net.JoinHostPort(c.ip, strconv.Itoa(config.RESTPort)) + "/hazelcast/health"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return Health{}, err
	}
	response, err := direct.Do(request)
	if err != nil {
		return Health{}, wire.Explain(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Health{}, fmt.Errorf("the health check answered %s", response.Status)
	}
	var health Health
	err = json.NewDecoder(response.Body).Decode(&health)
	return health, err
}

// Activate makes the whole cluster active.
func (c *Client) Activate(ctx context.Context) error {
	return c.call(ctx, typeChangeClusterState, func(w *wire.Writer) { w.Int32(activeStateID) }, nil)
}

// ForceStart ends a recovery by deleting all persisted data.
func (c *Client) ForceStart(ctx context.Context) error { return c.endRecovery(ctx, typeForceStart) }

// PartialStart ends a recovery without the members that are missing.
func (c *Client) PartialStart(ctx context.Context) error { return c.endRecovery(ctx, typePartialStart) }

func (c *Client) endRecovery(ctx context.Context, requestType int32) error {
	var accepted bool
	if err := c.call(ctx, requestType, nil, func(r *wire.Reader) { accepted = r.Bool() }); err != nil || accepted {
		return err
	}
	return errors.New("the member declined")
}
