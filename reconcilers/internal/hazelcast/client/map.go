package client

import (
	"context"
	"maps"
	"slices"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	typeGetMap    = 0x200300
	typeUpdateMap = 0x200400

	entryListenerType      = 2
	metadataCreateOnUpdate = 0
	preloaderSeconds       = 600
)

var defaultMemoryTier = config.MemoryTier{Capacity: config.Capacity{Unit: "MEGABYTES", Value: 256}}

// RunningMap is what a map works with on one member. That is the configuration
// of the moment when it was first used there, and what updates have made of it.
type RunningMap struct {
	config.Backups
	config.Retention
	InMemoryFormat string
}

// RunningMap counts as a use of the map, so add its configuration first.
func (c *Client) RunningMap(ctx context.Context, name string) (RunningMap, error) {
	var m RunningMap
	err := c.call(ctx, typeGetMap, func(w *wire.Writer) { w.Text(name) }, func(r *wire.Reader) {
		m.InMemoryFormat = inMemoryFormats.name(r.Int32())
		m.BackupCount, m.AsyncBackupCount = r.Int32(), r.Int32()
		m.TimeToLiveSeconds, m.MaxIdleSeconds = r.Int32(), r.Int32()
		m.Eviction.Size, m.Eviction.MaxSizePolicy = r.Int32(), maxSizePolicies.name(r.Int32())
		r.Bool() // Reading from backups.
		m.Eviction.Policy = evictionPolicies.name(r.Int32())
	})
	return m, err
}

// UpdateMap changes the running map on this member alone. It also has the map
// look up its WAN scheme afresh.
func (c *Client) UpdateMap(ctx context.Context, name string, retention config.Retention) error {
	return c.call(ctx, typeUpdateMap, func(w *wire.Writer) {
		w.Text(name)
		w.Int32(retention.TimeToLiveSeconds)
		w.Int32(retention.MaxIdleSeconds)
		w.Int32(evictionPolicies.id(retention.Eviction.Policy))
		w.Bool(false) // Reading from backups.
		w.Int32(retention.Eviction.Size)
		w.Int32(maxSizePolicies.id(retention.Eviction.MaxSizePolicy))
		writeWANRef(w, config.WANRefOf(name))
	}, nil)
}

func writeMap(w *wire.Writer, m config.Map) {
	writeBackups(w, m.Backups)
	w.Int32(m.TimeToLiveSeconds)
	w.Int32(m.MaxIdleSeconds)
	writeEviction(w, m.Eviction)
	w.Bool(false) // Reading from backups.
	w.Text("INDEX_ONLY")
	writeMergePolicy(w)
	w.Text(m.InMemoryFormat)
	writeStructs(w, m.EntryListeners, writeEntryListener)
	w.Null() // Listeners for lost partitions.
	w.Bool(withStatistics)
	w.Null() // Split-brain protection.
	writeOptional(w, m.MapStore, writeMapStore)
	writeOptional(w, m.NearCache, writeNearCache)
	writeWANRef(w, m.WANRef)
	writeStructs(w, m.Indexes, writeIndex)
	writeStructs(w, slices.Sorted(maps.Keys(m.Attributes)), func(w *wire.Writer, name string) {
		w.Text(name)
		w.Text(m.Attributes[name].ExtractorClassName)
	})
	for range 4 {
		w.Null() // Query caches, the partitioning strategy in two forms, hot restart.
	}
	writeEventJournal(w, m.EventJournal)
	writeOptional(w, m.MerkleTree, func(w *wire.Writer, tree config.MerkleTree) {
		w.Bool(tree.Enabled)
		w.Int32(tree.Depth)
		w.Bool(true) // Enabled was set, and is not the default.
	})
	w.Int32(metadataCreateOnUpdate)
	w.Bool(false) // Statistics for each entry.
	writePersistence(w, m.Persistence)
	writeTieredStore(w, m.TieredStore)
	w.Null() // Partitioning attributes.
}

func writeOptional[T any](w *wire.Writer, value *T, write func(*wire.Writer, T)) {
	if value == nil {
		w.Null()
		return
	}
	w.Struct(func(w *wire.Writer) { write(w, *value) })
}

func writeStructs[T any](w *wire.Writer, values []T, write func(*wire.Writer, T)) {
	w.List(func() {
		for _, value := range values {
			writeOptional(w, &value, write)
		}
	})
}

func writeEviction(w *wire.Writer, e config.Eviction) {
	w.Struct(func(w *wire.Writer) {
		w.Int32(e.Size)
		w.Text(e.MaxSizePolicy)
		w.Text(e.Policy)
		w.Null() // The comparator's class,
		w.Null() // and its instance.
	})
}

func writeEntryListener(w *wire.Writer, l config.EntryListener) {
	w.Int32(entryListenerType)
	w.Null() // An instance.
	w.Text(l.ClassName)
	w.Bool(l.IncludeValue)
	w.Bool(l.Local)
}

func writeMapStore(w *wire.Writer, s config.MapStore) {
	w.Bool(s.Enabled)
	w.Bool(s.WriteCoalescing)
	w.Int32(s.WriteDelaySeconds)
	w.Int32(s.WriteBatchSize)
	w.Text(s.ClassName)
	for range 3 {
		w.Null() // An instance, and a factory's class and instance.
	}
	if len(s.Properties) == 0 {
		w.Null() // Members fail on an empty map.
	} else {
		w.TextMap(s.Properties)
	}
	w.Text(s.InitialMode)
	w.Bool(true) // Offloading.
}

func writeNearCache(w *wire.Writer, n config.NearCache) {
	w.Text(n.Name)
	w.Text(n.InMemoryFormat)
	w.Bool(false) // Serialized keys.
	w.Bool(n.InvalidateOnChange)
	w.Int32(n.TimeToLiveSeconds)
	w.Int32(n.MaxIdleSeconds)
	writeEviction(w, n.Eviction)
	w.Bool(n.CacheLocalEntries)
	w.Text("INVALIDATE")
	w.Struct(func(w *wire.Writer) { // A preloader that is off. Members fail on null.
		w.Bool(false)
		w.Text("")
		w.Int32(preloaderSeconds)
		w.Int32(preloaderSeconds)
	})
}

func writeWANRef(w *wire.Writer, refs map[string]config.WANRef) {
	for scheme, ref := range refs {
		w.Struct(func(w *wire.Writer) {
			w.Text(scheme)
			w.Text(ref.MergePolicy)
			w.Texts(nil) // Filters.
			w.Bool(ref.Republishing)
		})
		return
	}
	w.Null()
}

func writeIndex(w *wire.Writer, index config.Index) {
	w.OptionalText(index.Name)
	w.Int32(indexTypes.id(index.Type))
	w.Texts(index.Attributes)
	writeOptional(w, index.Bitmap, func(w *wire.Writer, bitmap config.Bitmap) {
		w.Text(bitmap.UniqueKey)
		w.Int32(keyTransformations.id(bitmap.Transformation))
	})
	// Hazelcast's default B-tree. Null is accepted, and then the member can no
	// longer describe its configuration.
	w.Struct(func(w *wire.Writer) {
		writeCapacity(w, config.Capacity{Unit: "KILOBYTES", Value: 16})
		writeMemoryTier(w, defaultMemoryTier)
	})
}

func writeEventJournal(w *wire.Writer, journal *config.EventJournal) {
	writeOptional(w, journal, func(w *wire.Writer, j config.EventJournal) {
		w.Bool(j.Enabled)
		w.Int32(j.Capacity)
		w.Int32(j.TimeToLiveSeconds)
	})
}

func writePersistence(w *wire.Writer, persistence config.Switch) {
	w.Struct(func(w *wire.Writer) {
		w.Bool(persistence.Enabled)
		w.Bool(false) // fsync.
	})
}

// writeTieredStore sends Hazelcast's defaults for none, since null is not allowed.
func writeTieredStore(w *wire.Writer, store *config.TieredStore) {
	if store == nil {
		store = &config.TieredStore{Memory: defaultMemoryTier, Disk: config.DiskTier{DeviceName: "default-tiered-store-device"}}
	}
	w.Struct(func(w *wire.Writer) {
		w.Bool(store.Enabled)
		writeMemoryTier(w, store.Memory)
		w.Struct(func(w *wire.Writer) {
			w.Bool(store.Disk.Enabled)
			w.Text(store.Disk.DeviceName)
		})
	})
}

func writeMemoryTier(w *wire.Writer, tier config.MemoryTier) {
	w.Struct(func(w *wire.Writer) { writeCapacity(w, tier.Capacity) })
}

func writeCapacity(w *wire.Writer, capacity config.Capacity) {
	w.Struct(func(w *wire.Writer) {
		w.Int64(capacity.Value)
		w.Int32(memoryUnits.id(capacity.Unit))
	})
}
