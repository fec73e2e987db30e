package kube

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An ObjectCache keeps a value for each object from one reconciliation to the next. A queue
// hands a key to one worker at a time, so the value itself needs no lock. The zero value is
// ready for use.
type ObjectCache[T any] struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName]cacheEntry[T]
}

type cacheEntry[T any] struct {
	uid   types.UID
	value *T
}

// GetOrCreate returns an object's value. An object that was created again under the same
// name gets a fresh one.
func (c *ObjectCache[T]) GetOrCreate(obj client.Object, fresh func() *T) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := client.ObjectKeyFromObject(obj)
	if known, ok := c.byKey[key]; ok && known.uid == obj.GetUID() {
		return known.value
	}
	if c.byKey == nil {
		c.byKey = map[types.NamespacedName]cacheEntry[T]{}
	}
	c.byKey[key] = cacheEntry[T]{obj.GetUID(), fresh()}
	return c.byKey[key].value
}

// Replaced returns the value of an earlier object with the same name, or nil.
func (c *ObjectCache[T]) Replaced(obj client.Object) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byKey[client.ObjectKeyFromObject(obj)]; known.uid != obj.GetUID() {
		return known.value
	}
	return nil
}

// Forget drops an object's value, and returns it or nil.
func (c *ObjectCache[T]) Forget(key types.NamespacedName) *T {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.byKey, key)
	return c.byKey[key].value
}
