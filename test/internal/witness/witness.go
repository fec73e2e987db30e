// Package witness looks at a Hazelcast cluster through the official Go client,
// which shares no code with Lockstep's own.
package witness

import (
	"context"
	"fmt"
	"time"

	"github.com/hazelcast/hazelcast-go-client"
	"github.com/hazelcast/hazelcast-go-client/logger"
	"github.com/hazelcast/hazelcast-go-client/types"
)

const connectTimeout = time.Minute

// Witness is a client of one member, through which it reaches them all.
type Witness struct{ *hazelcast.Client }

// Connect reaches the member at host:port.
func Connect(ctx context.Context, address, clusterName string) (Witness, error) {
	config := hazelcast.NewConfig()
	config.Logger.Level = logger.OffLevel
	config.Cluster.Name, config.Cluster.Unisocket = clusterName, true
	config.Cluster.Network.SetAddresses(address)
	config.Cluster.ConnectionStrategy.Timeout = types.Duration(connectTimeout)
	client, err := hazelcast.StartNewClientWithConfig(ctx, config)
	return Witness{client}, err
}

// Close ends the connection.
func (w Witness) Close() { _ = w.Shutdown(context.Background()) }

func entry(i int) (key, value string) { return fmt.Sprint("key-", i), fmt.Sprint("value-", i) }

// Fill writes count numbered entries to a map.
func (w Witness) Fill(ctx context.Context, name string, count int) error {
	m, err := w.GetMap(ctx, name)
	if err != nil {
		return err
	}
	entries := make([]types.Entry, count)
	for i := range entries {
		entries[i].Key, entries[i].Value = entry(i)
	}
	return m.PutAll(ctx, entries...)
}

// Verify fails unless a map holds exactly what Fill wrote.
func (w Witness) Verify(ctx context.Context, name string, count int) error {
	held, err := w.Entries(ctx, name)
	if err != nil {
		return err
	}
	intact := 0
	for i := range count {
		if key, value := entry(i); held[key] == value {
			intact++
		}
	}
	if intact != count || len(held) != count {
		return fmt.Errorf("map %s has %d entries, and %d of the %d that were written", name, len(held), intact, count)
	}
	return nil
}

// Entries returns the whole of a map of strings.
func (w Witness) Entries(ctx context.Context, name string) (map[string]string, error) {
	m, err := w.GetMap(ctx, name)
	if err != nil {
		return nil, err
	}
	entries, err := m.GetEntrySet(ctx)
	held := make(map[string]string, len(entries))
	for _, e := range entries {
		held[fmt.Sprint(e.Key)] = fmt.Sprint(e.Value)
	}
	return held, err
}

// Put writes one entry.
func (w Witness) Put(ctx context.Context, name, key, value string) error {
	m, err := w.GetMap(ctx, name)
	if err != nil {
		return err
	}
	return m.Set(ctx, key, value)
}

// Lifetimes returns the distinct lifetimes that the members give to new entries
// of a map. It writes enough of them to meet every member.
func (w Witness) Lifetimes(ctx context.Context, name string) (map[time.Duration]bool, error) {
	const probes = 40
	m, err := w.GetMap(ctx, name)
	if err != nil {
		return nil, err
	}
	lifetimes := map[time.Duration]bool{}
	for i := range probes {
		key := fmt.Sprint("probe-", time.Now().UnixNano(), "-", i)
		if err := m.Set(ctx, key, ""); err != nil {
			return nil, err
		}
		view, err := m.GetEntryView(ctx, key)
		if err != nil || view == nil {
			return nil, fmt.Errorf("a new entry of %s cannot be viewed: %w", name, err)
		}
		lifetimes[time.Duration(view.TTL)*time.Millisecond] = true
	}
	return lifetimes, nil
}
