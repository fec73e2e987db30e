// Package config is a cluster's configuration in Hazelcast's own terms. The same
// values go into the file that members start from and into the messages that
// change running members, so the two cannot differ.
package config

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// Live is the part that can be added to running members, and so restarts none.
type Live struct {
	Executors          map[string]Executor          `yaml:"executor-service,omitempty"`
	DurableExecutors   map[string]DurableExecutor   `yaml:"durable-executor-service,omitempty"`
	ScheduledExecutors map[string]ScheduledExecutor `yaml:"scheduled-executor-service,omitempty"`

	Maps           map[string]Map           `yaml:"map,omitempty"`
	MultiMaps      map[string]MultiMap      `yaml:"multimap,omitempty"`
	Topics         map[string]Topic         `yaml:"topic,omitempty"`
	ReplicatedMaps map[string]ReplicatedMap `yaml:"replicatedmap,omitempty"`
	Queues         map[string]Queue         `yaml:"queue,omitempty"`
	Caches         map[string]Cache         `yaml:"cache,omitempty"`

	Schemes map[string]Scheme `yaml:"wan-replication,omitempty"`
}

// Entry is a named piece of Live, which a member's [Description] can confirm.
type Entry interface {
	// section is the entry's element in the description.
	section() string
	// expectations say what the description shows if the member has the entry.
	expectations() []expectation
}

// Equal reports whether two values would be written alike.
func Equal[T any](a, b T) bool { return bytes.Equal(Marshal(a), Marshal(b)) }

// Marshal writes a value of this package as YAML.
func Marshal[T any](value T) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Only a type that YAML cannot hold fails.
	}
	return out.Bytes()
}

// ParseLive reads what Marshal wrote. A damaged text counts as empty, since
// Live is made afresh from the objects.
func ParseLive(text []byte) *Live {
	var live Live
	if yaml.Unmarshal(text, &live) != nil {
		return &Live{}
	}
	return &live
}

// Switch turns on something that needs no further settings.
type Switch struct {
	Enabled bool `yaml:"enabled"`
}

// Class names a Java class.
type Class struct {
	ClassName string `yaml:"class-name"`
}

// Capacity is an amount of memory or disk.
type Capacity struct {
	Unit  string `yaml:"unit"`
	Value int64  `yaml:"value"`
}

// megabytes rounds up to a unit in which the file's 32-bit numbers suffice.
func megabytes(size int64) Capacity {
	const megabyte = 1 << 20
	return Capacity{Unit: "MEGABYTES", Value: (size + megabyte - 1) / megabyte}
}
