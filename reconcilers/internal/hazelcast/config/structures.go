package config

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// unlimited is how members spell a size of 0. Given 0 itself in a message, a map
// would evict every entry.
const unlimited = math.MaxInt32

// Backups counts the copies on other members.
type Backups struct {
	BackupCount      int32 `yaml:"backup-count"`
	AsyncBackupCount int32 `yaml:"async-backup-count"`
}

func backupsOf(b v1alpha1.Backups) Backups {
	return Backups{ptr.Deref(b.BackupCount, 1), b.AsyncBackupCount}
}

func (b Backups) and(more ...expectation) []expectation {
	return append(more, number("backupCount", "backup-count", b.BackupCount), number("asyncBackupCount", "async-backup-count", b.AsyncBackupCount))
}

// MultiMap is a multimap.
type MultiMap struct {
	Backups           `yaml:",inline"`
	Binary            bool   `yaml:"binary"`
	CollectionType    string `yaml:"value-collection-type"`
	UserCodeNamespace string `yaml:"user-code-namespace,omitempty"`
}

// MultiMapOf converts a spec.
func MultiMapOf(s v1alpha1.MultiMapSpec) MultiMap {
	return MultiMap{backupsOf(s.Backups), s.Binary, s.CollectionType, s.UserCodeNamespace}
}

func (MultiMap) section() string { return "multimap" }

func (m MultiMap) expectations() []expectation {
	return m.and(flag("binary", "binary", m.Binary), text("collectionType", "value-collection-type", m.CollectionType), codeNamespace(m.UserCodeNamespace))
}

// Topic is a topic.
type Topic struct {
	GlobalOrdering    bool   `yaml:"global-ordering-enabled"`
	MultiThreading    bool   `yaml:"multi-threading-enabled"`
	UserCodeNamespace string `yaml:"user-code-namespace,omitempty"`
}

// TopicOf converts a spec.
func TopicOf(s v1alpha1.TopicSpec) Topic {
	return Topic{s.GlobalOrderingEnabled, s.MultiThreadingEnabled, s.UserCodeNamespace}
}

func (Topic) section() string { return "topic" }

func (t Topic) expectations() []expectation {
	return []expectation{
		flag("globalOrderingEnabled", "global-ordering-enabled", t.GlobalOrdering),
		flag("multiThreadingEnabled", "multi-threading-enabled", t.MultiThreading),
		codeNamespace(t.UserCodeNamespace),
	}
}

// ReplicatedMap is a replicated map.
type ReplicatedMap struct {
	InMemoryFormat    string `yaml:"in-memory-format"`
	AsyncFillup       bool   `yaml:"async-fillup"`
	UserCodeNamespace string `yaml:"user-code-namespace,omitempty"`
}

// ReplicatedMapOf converts a spec.
func ReplicatedMapOf(s v1alpha1.ReplicatedMapSpec) ReplicatedMap {
	return ReplicatedMap{s.InMemoryFormat, ptr.Deref(s.AsyncFillup, true), s.UserCodeNamespace}
}

func (ReplicatedMap) section() string { return "replicatedmap" }

func (m ReplicatedMap) expectations() []expectation {
	return []expectation{
		text("inMemoryFormat", "in-memory-format", m.InMemoryFormat),
		flag("asyncFillup", "async-fillup", m.AsyncFillup),
		codeNamespace(m.UserCodeNamespace),
	}
}

// Queue is a queue.
type Queue struct {
	Backups            `yaml:",inline"`
	MaxSize            int32  `yaml:"max-size"`
	EmptyQueueTTL      int32  `yaml:"empty-queue-ttl"`
	PriorityComparator string `yaml:"priority-comparator-class-name,omitempty"`
	UserCodeNamespace  string `yaml:"user-code-namespace,omitempty"`
}

// QueueOf converts a spec.
func QueueOf(s v1alpha1.QueueSpec) Queue {
	return Queue{backupsOf(s.Backups), cmp.Or(s.MaxSize, unlimited), ptr.Deref(s.EmptyQueueTTLSeconds, -1), s.PriorityComparatorClassName, s.UserCodeNamespace}
}

func (Queue) section() string { return "queue" }

func (q Queue) expectations() []expectation {
	return q.and(
		number("maxSize", "max-size", q.MaxSize),
		number("emptyQueueTTLSeconds", "empty-queue-ttl", q.EmptyQueueTTL),
		text("priorityComparatorClassName", "priority-comparator-class-name", q.PriorityComparator),
		codeNamespace(q.UserCodeNamespace),
	)
}

// Storage is how a map or a cache holds its entries.
type Storage struct {
	Backups           `yaml:",inline"`
	InMemoryFormat    string        `yaml:"in-memory-format"`
	EventJournal      *EventJournal `yaml:"event-journal,omitempty"`
	Persistence       Switch        `yaml:"data-persistence,omitempty"`
	UserCodeNamespace string        `yaml:"user-code-namespace,omitempty"`
}

// EventJournal keeps the latest changes.
type EventJournal struct {
	Enabled           bool  `yaml:"enabled"`
	Capacity          int32 `yaml:"capacity"`
	TimeToLiveSeconds int32 `yaml:"time-to-live-seconds"`
}

func journalOf(j *v1alpha1.EventJournal) *EventJournal {
	if j == nil {
		return nil
	}
	return &EventJournal{true, j.Capacity, j.TimeToLiveSeconds}
}

func (s Storage) expectations() []expectation {
	all := s.and(
		text("inMemoryFormat", "in-memory-format", s.InMemoryFormat),
		flag("persistenceEnabled", "data-persistence@enabled", s.Persistence.Enabled),
		codeNamespace(s.UserCodeNamespace),
	)
	all = append(all, flag("eventJournal", "event-journal@enabled", s.EventJournal != nil))
	if j := s.EventJournal; j != nil {
		all = append(all,
			number("eventJournal", "event-journal/capacity", j.Capacity),
			number("eventJournal", "event-journal/time-to-live-seconds", j.TimeToLiveSeconds))
	}
	return all
}

// Cache is a JCache.
type Cache struct {
	Storage   `yaml:",inline"`
	KeyType   Class `yaml:"key-type,omitempty"`
	ValueType Class `yaml:"value-type,omitempty"`
	// Eviction is nil for defaultCacheEviction.
	Eviction *Eviction `yaml:"eviction,omitempty"`
}

// defaultCacheEviction is what members give a cache that has none.
var defaultCacheEviction = Eviction{"LRU", "ENTRY_COUNT", 10_000}

// CacheOf converts a spec.
func CacheOf(s v1alpha1.CacheSpec) Cache {
	storage := Storage{backupsOf(s.Backups), string(s.InMemoryFormat), journalOf(s.EventJournal), Switch{s.PersistenceEnabled}, s.UserCodeNamespace}
	c := Cache{Storage: storage, KeyType: Class{s.KeyType}, ValueType: Class{s.ValueType}}
	if e := s.Eviction; e != nil {
		c.Eviction = &Eviction{e.EvictionPolicy, e.MaxSizePolicy, cmp.Or(ptr.Deref(e.MaxSize, defaultCacheEviction.Size), unlimited)}
	}
	return c
}

func (Cache) section() string { return "cache" }

func (c Cache) expectations() []expectation {
	return append(slices.Concat(c.Storage.expectations(), ptr.Deref(c.Eviction, defaultCacheEviction).expectations()),
		text("keyType", "key-type@class-name", c.KeyType.ClassName),
		text("valueType", "value-type@class-name", c.ValueType.ClassName))
}
