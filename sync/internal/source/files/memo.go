package files

import "sync"

// A memo remembers recent results, up to twice a budget of weight. Weights
// rather than a count bound it, because one folder can list 50,000 files.
type memo[K comparable, V any] struct {
	budget int
	weigh  func(V) int

	mu sync.Mutex
	// When young has spent the budget it becomes old, and what has not been
	// used for a whole generation is dropped.
	young, old map[K]V
	spent      int
}

// get returns the remembered result, or computes it. Errors are not remembered.
func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	value, isYoung := m.young[key]
	aged, isOld := m.old[key]
	m.mu.Unlock()
	if isYoung {
		return value, nil
	}
	if isOld {
		m.put(key, aged)
		return aged, nil
	}
	value, err := compute()
	if err == nil {
		m.put(key, value)
	}
	return value, err
}

func (m *memo[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || m.spent >= m.budget {
		m.young, m.old, m.spent = map[K]V{}, m.young, 0
	}
	m.young[key] = value
	m.spent++
	if m.weigh != nil {
		m.spent += m.weigh(value)
	}
}
