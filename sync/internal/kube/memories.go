package kube

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Memories holds what the passes over each object leave for each other. A queue
// hands a key to one worker at a time, so a memory itself needs no lock. The zero
// value is ready for use.
type Memories[T any] struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName]remembered[T]
}

type remembered[T any] struct {
	uid    types.UID
	memory *T
}

// Of returns an object's memory. One made again under the same name starts afresh.
func (m *Memories[T]) Of(obj client.Object, fresh func() *T) *T {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := client.ObjectKeyFromObject(obj)
	if known, ok := m.byKey[key]; ok && known.uid == obj.GetUID() {
		return known.memory
	}
	if m.byKey == nil {
		m.byKey = map[types.NamespacedName]remembered[T]{}
	}
	m.byKey[key] = remembered[T]{obj.GetUID(), fresh()}
	return m.byKey[key].memory
}

// Forget drops an object's memory.
func (m *Memories[T]) Forget(key types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byKey, key)
}
