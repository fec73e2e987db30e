package config

import (
	"iter"

	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// Executor is an executor service.
type Executor struct {
	PoolSize          int32  `yaml:"pool-size"`
	QueueCapacity     int32  `yaml:"queue-capacity"`
	UserCodeNamespace string `yaml:"user-code-namespace,omitempty"`
}

// DurableExecutor is a durable executor service.
type DurableExecutor struct {
	PoolSize          int32  `yaml:"pool-size"`
	Durability        int32  `yaml:"durability"`
	Capacity          int32  `yaml:"capacity"`
	UserCodeNamespace string `yaml:"user-code-namespace,omitempty"`
}

// ScheduledExecutor is a scheduled executor service.
type ScheduledExecutor struct {
	DurableExecutor `yaml:",inline"`
	CapacityPolicy  string `yaml:"capacity-policy"`
}

// LiveOf returns the part of Live that is in a cluster's own spec.
func LiveOf(spec *v1alpha1.HazelcastSpec) *Live {
	durable := func(e v1alpha1.DurableExecutorService) DurableExecutor {
		return DurableExecutor{e.PoolSize, ptr.Deref(e.Durability, 1), e.Capacity, e.UserCodeNamespace}
	}
	live := &Live{
		Executors:          map[string]Executor{},
		DurableExecutors:   map[string]DurableExecutor{},
		ScheduledExecutors: map[string]ScheduledExecutor{},
	}
	for _, e := range spec.ExecutorServices {
		live.Executors[e.Name] = Executor{e.PoolSize, e.QueueCapacity, e.UserCodeNamespace}
	}
	for _, e := range spec.DurableExecutorServices {
		live.DurableExecutors[e.Name] = durable(e)
	}
	for _, e := range spec.ScheduledExecutorServices {
		live.ScheduledExecutors[e.Name] = ScheduledExecutor{durable(e.DurableExecutorService), e.CapacityPolicy}
	}
	return live
}

// AllExecutors yields the executor services of all three kinds by name.
func (l *Live) AllExecutors() iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) {
		_ = yieldAll(l.Executors, yield) && yieldAll(l.DurableExecutors, yield) && yieldAll(l.ScheduledExecutors, yield)
	}
}

func yieldAll[E Entry](entries map[string]E, yield func(string, Entry) bool) bool {
	for name, entry := range entries {
		if !yield(name, entry) {
			return false
		}
	}
	return true
}

func (Executor) section() string { return "executor-service" }

func (e Executor) expectations() []expectation {
	return []expectation{
		number("poolSize", "pool-size", e.PoolSize),
		number("queueCapacity", "queue-capacity", e.QueueCapacity),
		codeNamespace(e.UserCodeNamespace),
	}
}

func (DurableExecutor) section() string { return "durable-executor-service" }

func (e DurableExecutor) expectations() []expectation {
	return []expectation{
		number("poolSize", "pool-size", e.PoolSize),
		number("durability", "durability", e.Durability),
		number("capacity", "capacity", e.Capacity),
		codeNamespace(e.UserCodeNamespace),
	}
}

func (ScheduledExecutor) section() string { return "scheduled-executor-service" }

func (e ScheduledExecutor) expectations() []expectation {
	return append(e.DurableExecutor.expectations(), text("capacityPolicy", "capacity-policy", e.CapacityPolicy))
}
