package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

const defaultNearCacheSize = 10_000

// Map is a map.
type Map struct {
	Storage        `yaml:",inline"`
	Retention      `yaml:",inline"`
	Indexes        []Index              `yaml:"indexes,omitempty"`
	Attributes     map[string]Attribute `yaml:"attributes,omitempty"`
	EntryListeners []EntryListener      `yaml:"entry-listeners,omitempty"`
	MapStore       *MapStore            `yaml:"map-store,omitempty"`
	NearCache      *NearCache           `yaml:"near-cache,omitempty"`
	MerkleTree     *MerkleTree          `yaml:"merkle-tree,omitempty"`
	TieredStore    *TieredStore         `yaml:"tiered-store,omitempty"`
	WANRef         map[string]WANRef    `yaml:"wan-replication-ref,omitempty"`
}

// Retention says how long entries stay. It is all that a running map can change.
type Retention struct {
	TimeToLiveSeconds int32    `yaml:"time-to-live-seconds"`
	MaxIdleSeconds    int32    `yaml:"max-idle-seconds"`
	Eviction          Eviction `yaml:"eviction"`
}

// Eviction limits a size.
type Eviction struct {
	Policy        string `yaml:"eviction-policy"`
	MaxSizePolicy string `yaml:"max-size-policy"`
	Size          int32  `yaml:"size"`
}

// Index is an index of a map.
type Index struct {
	Name       string   `yaml:"name,omitempty"`
	Type       string   `yaml:"type"`
	Attributes []string `yaml:"attributes"`
	Bitmap     *Bitmap  `yaml:"bitmap-index-options,omitempty"`
}

// Bitmap has the options of a bitmap index.
type Bitmap struct {
	UniqueKey      string `yaml:"unique-key"`
	Transformation string `yaml:"unique-key-transformation"`
}

// Attribute is a computed attribute.
type Attribute struct {
	ExtractorClassName string `yaml:"extractor-class-name"`
}

// EntryListener hears of changes.
type EntryListener struct {
	ClassName    string `yaml:"class-name"`
	IncludeValue bool   `yaml:"include-value"`
	Local        bool   `yaml:"local"`
}

// MapStore backs a map. Its properties are secret.
type MapStore struct {
	Enabled           bool              `yaml:"enabled"`
	ClassName         string            `yaml:"class-name"`
	InitialMode       string            `yaml:"initial-mode"`
	WriteDelaySeconds int32             `yaml:"write-delay-seconds"`
	WriteBatchSize    int32             `yaml:"write-batch-size"`
	WriteCoalescing   bool              `yaml:"write-coalescing"`
	Properties        map[string]string `yaml:"properties,omitempty"`
}

// NearCache is a member's near cache.
type NearCache struct {
	Retention          `yaml:",inline"`
	Name               string `yaml:"name"`
	InMemoryFormat     string `yaml:"in-memory-format"`
	InvalidateOnChange bool   `yaml:"invalidate-on-change"`
	CacheLocalEntries  bool   `yaml:"cache-local-entries"`
}

// MerkleTree summarises a map for a WAN sync.
type MerkleTree struct {
	Enabled bool  `yaml:"enabled"`
	Depth   int32 `yaml:"depth"`
}

// TieredStore spills a map to disk.
type TieredStore struct {
	Enabled bool       `yaml:"enabled"`
	Memory  MemoryTier `yaml:"memory-tier"`
	Disk    DiskTier   `yaml:"disk-tier"`
}

// MemoryTier is the part of a tiered store that is in memory.
type MemoryTier struct {
	Capacity Capacity `yaml:"capacity"`
}

// DiskTier is the rest.
type DiskTier struct {
	Enabled    bool   `yaml:"enabled"`
	DeviceName string `yaml:"device-name"`
}

// RetentionOf converts the part of a spec that can change live.
func RetentionOf(s v1alpha1.MapSpec) Retention {
	e := s.Eviction
	return Retention{s.TimeToLiveSeconds, s.MaxIdleSeconds, Eviction{string(e.EvictionPolicy), string(e.MaxSizePolicy), cmp.Or(e.MaxSize, unlimited)}}
}

// MapOf converts the spec of the map that clients know by name.
func MapOf(name string, s v1alpha1.MapSpec, storeProperties map[string]string) Map {
	m := Map{
		Storage:    Storage{backupsOf(s.Backups), string(s.InMemoryFormat), journalOf(s.EventJournal), Switch{s.PersistenceEnabled}, s.UserCodeNamespace},
		Retention:  RetentionOf(s),
		Attributes: map[string]Attribute{},
		WANRef:     WANRefOf(name),
	}
	for _, i := range s.Indexes {
		index := Index{Name: i.Name, Type: i.Type, Attributes: i.Attributes}
		if o := i.BitmapIndexOptions; o != nil && i.Type == "BITMAP" {
			index.Bitmap = &Bitmap{o.UniqueKey, o.UniqueKeyTransition}
		}
		m.Indexes = append(m.Indexes, index)
	}
	for _, a := range s.Attributes {
		m.Attributes[a.Name] = Attribute{a.ExtractorClassName}
	}
	for _, l := range s.EntryListeners {
		m.EntryListeners = append(m.EntryListeners, EntryListener{l.ClassName, ptr.Deref(l.IncludeValues, true), l.Local})
	}
	if store := s.MapStore; store != nil {
		m.MapStore = &MapStore{
			true, store.ClassName, store.InitialMode, store.WriteDelaySeconds, store.WriteBatchSize, ptr.Deref(store.WriteCoalescing, true), storeProperties,
		}
	}
	if n := s.NearCache; n != nil {
		eviction := Eviction{string(n.Eviction.EvictionPolicy), string(n.Eviction.MaxSizePolicy), cmp.Or(n.Eviction.Size, defaultNearCacheSize)}
		m.NearCache = &NearCache{
			Retention{n.TimeToLiveSeconds, n.MaxIdleSeconds, eviction},
			n.Name, string(n.InMemoryFormat), ptr.Deref(n.InvalidateOnChange, true), ptr.Deref(n.CacheLocalEntries, true),
		}
	}
	if tree := s.MerkleTree; tree != nil {
		m.MerkleTree = &MerkleTree{true, tree.Depth}
	}
	if store := s.TieredStore; store != nil {
		m.TieredStore = &TieredStore{true, MemoryTier{megabytes(store.MemoryCapacity.Value())}, DiskTier{true, store.DiskDeviceName}}
	}
	return m
}

// IsPattern reports whether a name stands for many maps, which no update can reach.
func IsPattern(name string) bool { return name == "default" || strings.Contains(name, "*") }

func (r Retention) expectations() []expectation {
	return append(r.Eviction.expectations(),
		number("timeToLiveSeconds", "time-to-live-seconds", r.TimeToLiveSeconds),
		number("maxIdleSeconds", "max-idle-seconds", r.MaxIdleSeconds))
}

func (e Eviction) expectations() []expectation {
	return []expectation{
		text("eviction", "eviction@eviction-policy", e.Policy),
		text("eviction", "eviction@max-size-policy", e.MaxSizePolicy),
		number("eviction", "eviction@size", e.Size),
	}
}

func (Map) section() string { return "map" }

// expectations leave out the retention: a description doesn't show its updates.
func (m Map) expectations() []expectation {
	all := slices.Concat(m.Storage.expectations(), m.MapStore.expectations(), m.NearCache.expectations(), m.listExpectations())
	all = append(all, flag("merkleTree", "merkle-tree@enabled", m.MerkleTree != nil))
	if tree := m.MerkleTree; tree != nil {
		all = append(all, number("merkleTree", "merkle-tree/depth", tree.Depth))
	}
	return append(all, flag("tieredStore", "tiered-store@enabled", m.TieredStore != nil))
}

func (m Map) listExpectations() []expectation {
	var indexTypes, indexed, extractors, listeners, withValues, local []string
	for _, index := range m.Indexes {
		indexTypes, indexed = append(indexTypes, index.Type), append(indexed, index.Attributes...)
	}
	for _, attribute := range m.Attributes {
		extractors = append(extractors, attribute.ExtractorClassName)
	}
	for _, l := range m.EntryListeners {
		listeners = append(listeners, l.ClassName)
		withValues, local = append(withValues, strconv.FormatBool(l.IncludeValue)), append(local, strconv.FormatBool(l.Local))
	}
	return []expectation{
		text("indexes", "indexes/index@type", indexTypes...),
		text("indexes", "indexes/index/attributes/attribute", indexed...),
		text("attributes", "attributes/attribute", slices.Collect(maps.Keys(m.Attributes))...),
		text("attributes", "attributes/attribute@extractor-class-name", extractors...),
		text("entryListeners", "entry-listeners/entry-listener", listeners...),
		text("entryListeners", "entry-listeners/entry-listener@include-value", withValues...),
		text("entryListeners", "entry-listeners/entry-listener@local", local...),
	}
}

func (s *MapStore) expectations() []expectation {
	const field = "mapStore"
	if s == nil {
		return []expectation{flag(field, "map-store@enabled", false)}
	}
	return []expectation{
		text(field, "map-store/class-name", s.ClassName),
		text(field, "map-store@initial-mode", s.InitialMode),
		number(field, "map-store/write-delay-seconds", s.WriteDelaySeconds),
		number(field, "map-store/write-batch-size", s.WriteBatchSize),
		flag(field, "map-store/write-coalescing", s.WriteCoalescing),
		text(field, "map-store/properties/property@name", slices.Collect(maps.Keys(s.Properties))...),
		text(field, "map-store/properties/property", slices.Collect(maps.Values(s.Properties))...),
	}
}

func (n *NearCache) expectations() []expectation {
	const field = "nearCache"
	if n == nil {
		return []expectation{text(field, "near-cache/in-memory-format")}
	}
	return []expectation{
		text(field, "near-cache/in-memory-format", n.InMemoryFormat),
		flag(field, "near-cache/invalidate-on-change", n.InvalidateOnChange),
		flag(field, "near-cache/cache-local-entries", n.CacheLocalEntries),
		number(field, "near-cache/time-to-live-seconds", n.TimeToLiveSeconds),
		number(field, "near-cache/max-idle-seconds", n.MaxIdleSeconds),
		text(field, "near-cache/eviction@eviction-policy", n.Eviction.Policy),
		number(field, "near-cache/eviction@size", n.Eviction.Size),
	}
}
