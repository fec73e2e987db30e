package client

import "slices"

// An enum lists Java's names in the order of their ids.
type enum []string

var (
	capacityPolicies   = enum{"PER_NODE", "PER_PARTITION"}
	evictionPolicies   = enum{"LRU", "LFU", "NONE", "RANDOM"}
	inMemoryFormats    = enum{"BINARY", "OBJECT", "NATIVE"}
	indexTypes         = enum{"SORTED", "HASH", "BITMAP"}
	keyTransformations = enum{"OBJECT", "LONG", "RAW"}
	maxSizePolicies    = enum{
		"PER_NODE", "PER_PARTITION", "USED_HEAP_PERCENTAGE", "USED_HEAP_SIZE", "FREE_HEAP_PERCENTAGE", "FREE_HEAP_SIZE", "ENTRY_COUNT",
		"USED_NATIVE_MEMORY_SIZE", "USED_NATIVE_MEMORY_PERCENTAGE", "FREE_NATIVE_MEMORY_SIZE", "FREE_NATIVE_MEMORY_PERCENTAGE",
	}
	memoryUnits = enum{"BYTES", "KILOBYTES", "MEGABYTES", "GIGABYTES"}

	acknowledgeTypes      = enum{"ACK_ON_RECEIPT", "ACK_ON_OPERATION_COMPLETE"}
	consistencyStrategies = enum{"NONE", "MERKLE_TREES"}
	publisherStates       = enum{"REPLICATING", "PAUSED", "STOPPED"}
	queueFullBehaviors    = enum{"DISCARD_AFTER_MUTATION", "THROW_EXCEPTION", "THROW_EXCEPTION_ONLY_IF_REPLICATION_ACTIVE"}
)

func (e enum) id(name string) int32 { return int32(slices.Index(e, name)) }

func (e enum) name(id int32) string {
	if id < 0 || int(id) >= len(e) {
		return "unknown"
	}
	return e[id]
}
