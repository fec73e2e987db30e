package client

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeSetPublisherState = 0x201300
	typeClearQueues       = 0x201400
	typeAddPublisher      = 0x201500
	typeSyncMap           = 0x201600
	typePollEvents        = 0x201800

	singleMapSync = 1
	eventDropped  = 17
)

// PublisherRef names one publisher of one map.
type PublisherRef struct{ Map, ID string }

func (p PublisherRef) write(w *wire.Writer) {
	w.Text(config.SchemeOf(p.Map))
	w.Text(p.ID)
}

// AddPublisher reaches the whole cluster. It reports false if there is a
// publisher of that id already, which keeps its settings and its state.
func (c *Client) AddPublisher(ctx context.Context, ref PublisherRef, p config.Publisher) (added bool, err error) {
	err = c.call(ctx, typeAddPublisher, func(w *wire.Writer) {
		w.Text(config.SchemeOf(ref.Map))
		w.Text(p.ClusterName)
		w.Text(ref.ID)
		w.Text(p.Endpoints)
		w.Int32(p.QueueCapacity)
		w.Int32(p.BatchSize)
		w.Int32(p.BatchMaxDelayMillis)
		w.Int32(p.ResponseTimeoutMillis)
		w.Int32(acknowledgeTypes.id(p.AcknowledgeType))
		w.Int32(queueFullBehaviors.id(p.QueueFullBehavior))
		w.Byte(byte(consistencyStrategies.id(p.Sync.Strategy)))
	}, func(r *wire.Reader) { added = slices.Contains(r.Texts(), ref.ID) })
	return added, err
}

// SetPublisherState acts on this member alone.
func (c *Client) SetPublisherState(ctx context.Context, ref PublisherRef, state string) error {
	return c.call(ctx, typeSetPublisherState, func(w *wire.Writer) {
		ref.write(w)
		w.Byte(byte(publisherStates.id(state)))
	}, nil)
}

// ClearQueues drops what this member has yet to publish.
func (c *Client) ClearQueues(ctx context.Context, ref PublisherRef) error {
	return c.call(ctx, typeClearQueues, ref.write, nil)
}

// StartSync returns the sync's UUID. Each request that arrives starts another.
func (c *Client) StartSync(ctx context.Context, ref PublisherRef) (id string, err error) {
	err = c.call(ctx, typeSyncMap, func(w *wire.Writer) {
		ref.write(w)
		w.Int32(singleMapSync)
		w.Text(ref.Map)
	}, func(r *wire.Reader) { id = r.UUID().String() })
	return id, err
}

// SyncStage is what an event says about a sync.
type SyncStage int

// The stages of a sync on one member.
const (
	SyncRunning SyncStage = iota
	SyncFinished
	SyncIgnored
)

// syncStages has the types of the events about syncs.
var syncStages = map[int32]SyncStage{3: SyncRunning, 6: SyncRunning, 4: SyncFinished, 7: SyncFinished, 10: SyncIgnored}

// SyncEvent is one member's news about a sync.
type SyncEvent struct {
	// Time is in milliseconds, by the member's clock. Began is that of the first
	// event known of the sync.
	Time, Began int64     `json:"-"`
	Stage       SyncStage `json:"-"`

	ID               string `json:"uuid"`
	Map              string `json:"mapName"`
	Publisher        string `json:"wanPublisherId"`
	PartitionsToSync int32  `json:"partitionsToSync"`
	PartitionsSynced int32  `json:"partitionsSynced"`
	RecordsSynced    int64  `json:"recordsSynced"`
	Reason           string `json:"reason"`
}

// WANEvents is one member's news about its publishers.
type WANEvents struct {
	Syncs []SyncEvent
	// Drops has the time of each publisher's latest dropped change, by its id.
	Drops map[string]int64
}

// WANEvents returns what this connection has not seen of the member's last
// thousand events. A member that nobody has asked for 30 s keeps none.
func (c *Client) WANEvents(ctx context.Context) (WANEvents, error) {
	events := WANEvents{Drops: map[string]int64{}}
	err := c.call(ctx, typePollEvents, nil, func(r *wire.Reader) {
		r.List(func() {
			r.Struct(func(r *wire.Reader) { events.add(r.Int64(), r.Int32(), r.Text()) })
		})
	})
	return events, err
}

func (e *WANEvents) add(at int64, eventType int32, data string) {
	stage, aboutSync := syncStages[eventType]
	event := SyncEvent{Time: at, Began: at, Stage: stage}
	switch {
	case json.Unmarshal([]byte(data), &event) != nil:
	case aboutSync:
		e.Syncs = append(e.Syncs, event)
	case eventType == eventDropped:
		e.Drops[event.Publisher] = max(at, e.Drops[event.Publisher])
	}
}

// WANStats has a member's publishers by scheme and id.
type WANStats map[string]map[string]struct{ IsConnected bool }

// IsConnected reports whether the publisher has a connection to its target. It need
// not make one until it has something to send.
func (s WANStats) IsConnected(ref PublisherRef) bool {
	return s[config.SchemeOf(ref.Map)][ref.ID].IsConnected
}
