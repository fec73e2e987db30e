package client

import (
	"context"
	"fmt"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeAddMultiMap          = 0x1B0100
	typeAddReplicatedMap     = 0x1B0600
	typeAddTopic             = 0x1B0700
	typeAddExecutor          = 0x1B0800
	typeAddDurableExecutor   = 0x1B0900
	typeAddScheduledExecutor = 0x1B0A00
	typeAddQueue             = 0x1B0B00
	typeAddMap               = 0x1B0C00
	typeAddCache             = 0x1B0E00

	// What no spec has a field for is sent as Hazelcast's default, which is also
	// what the file gives by leaving it out.
	mergePolicy    = "com.hazelcast.spi.merge.PutIfAbsentMergePolicy"
	mergeBatchSize = 100
	withStatistics = true
)

// add reaches the whole cluster and those who join it, until all have restarted.
func (c *Client) add(ctx context.Context, name string, entry config.Entry) error {
	send := func(requestType int32, userCodeNamespace string, write func(*wire.Writer)) error {
		return c.call(ctx, requestType, func(w *wire.Writer) {
			w.Text(name)
			write(w)
			w.OptionalText(userCodeNamespace)
		}, nil)
	}
	switch e := entry.(type) {
	case config.Map:
		return send(typeAddMap, e.UserCodeNamespace, func(w *wire.Writer) { writeMap(w, e) })
	case config.MultiMap:
		return send(typeAddMultiMap, e.UserCodeNamespace, func(w *wire.Writer) { writeMultiMap(w, e) })
	case config.ReplicatedMap:
		return send(typeAddReplicatedMap, e.UserCodeNamespace, func(w *wire.Writer) { writeReplicatedMap(w, e) })
	case config.Topic:
		return send(typeAddTopic, e.UserCodeNamespace, func(w *wire.Writer) { writeTopic(w, e) })
	case config.Queue:
		return send(typeAddQueue, e.UserCodeNamespace, func(w *wire.Writer) { writeQueue(w, e) })
	case config.Cache:
		return send(typeAddCache, e.UserCodeNamespace, func(w *wire.Writer) { writeCache(w, e) })
	case config.Executor:
		return send(typeAddExecutor, e.UserCodeNamespace, func(w *wire.Writer) { writeExecutor(w, e) })
	case config.DurableExecutor:
		return send(typeAddDurableExecutor, e.UserCodeNamespace, func(w *wire.Writer) { writeDurableExecutor(w, e) })
	case config.ScheduledExecutor:
		return send(typeAddScheduledExecutor, e.UserCodeNamespace, func(w *wire.Writer) { writeScheduledExecutor(w, e) })
	default:
		return fmt.Errorf("no message adds a %T", entry)
	}
}

func writeBackups(w *wire.Writer, b config.Backups) {
	w.Int32(b.BackupCount)
	w.Int32(b.AsyncBackupCount)
}

func writeMergePolicy(w *wire.Writer) {
	w.Text(mergePolicy)
	w.Int32(mergeBatchSize)
}

func writeMultiMap(w *wire.Writer, m config.MultiMap) {
	w.Text(m.CollectionType)
	w.Null() // Listeners.
	w.Bool(m.Binary)
	writeBackups(w, m.Backups)
	w.Bool(withStatistics)
	w.Null() // Split-brain protection.
	writeMergePolicy(w)
}

func writeReplicatedMap(w *wire.Writer, m config.ReplicatedMap) {
	w.Text(m.InMemoryFormat)
	w.Bool(m.AsyncFillup)
	w.Bool(withStatistics)
	writeMergePolicy(w)
	w.Null() // Listeners.
	w.Null() // Split-brain protection.
}

func writeTopic(w *wire.Writer, t config.Topic) {
	w.Bool(t.GlobalOrdering)
	w.Bool(withStatistics)
	w.Bool(t.MultiThreading)
	w.Null() // Listeners.
}

func writeQueue(w *wire.Writer, q config.Queue) {
	w.Null() // Listeners.
	writeBackups(w, q.Backups)
	w.Int32(q.MaxSize)
	w.Int32(q.EmptyQueueTTL)
	w.Bool(withStatistics)
	w.Null() // Split-brain protection.
	w.Null() // Store.
	writeMergePolicy(w)
	w.OptionalText(q.PriorityComparator)
}

func writeCache(w *wire.Writer, c config.Cache) {
	w.OptionalText(c.KeyType.ClassName)
	w.OptionalText(c.ValueType.ClassName)
	for range 4 {
		w.Bool(false) // Statistics, management, read-through, write-through.
		w.Null()      // The loader and the writer, and their factories.
	}
	writeBackups(w, c.Backups)
	w.Text(c.InMemoryFormat)
	w.Null() // Split-brain protection.
	writeMergePolicy(w)
	w.Bool(false) // No invalidation events for single entries.
	for range 4 {
		w.Null() // Two kinds of listener and of expiry policy.
	}
	if c.Eviction == nil {
		w.Null()
	} else {
		writeEviction(w, *c.Eviction)
	}
	w.Null() // WAN.
	writeEventJournal(w, c.EventJournal)
	w.Null() // Hot restart.
	w.Null() // Merkle tree.
	writePersistence(w, c.Persistence)
}

func writeExecutor(w *wire.Writer, e config.Executor) {
	w.Int32(e.PoolSize)
	w.Int32(e.QueueCapacity)
	w.Bool(withStatistics)
	w.Null() // Split-brain protection.
}

func writeDurableExecutor(w *wire.Writer, e config.DurableExecutor) {
	writeDurability(w, e)
	w.Bool(withStatistics)
}

func writeScheduledExecutor(w *wire.Writer, e config.ScheduledExecutor) {
	writeDurability(w, e.DurableExecutor)
	writeMergePolicy(w)
	w.Bool(withStatistics)
	w.Byte(byte(capacityPolicies.id(e.CapacityPolicy)))
}

func writeDurability(w *wire.Writer, e config.DurableExecutor) {
	w.Int32(e.PoolSize)
	w.Int32(e.Durability)
	w.Int32(e.Capacity)
	w.Null() // Split-brain protection.
}
