package source

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// An indexEntry is what a HelmRepository has for its charts.
type indexEntry struct {
	answer

	uid types.UID
}

// An indexBoard carries each HelmRepository's parsed index to all its charts.
type indexBoard struct {
	wakeChart, wakeRepository func(types.NamespacedName)

	mu      sync.Mutex
	entries map[types.NamespacedName]indexEntry
	// readers are the charts that have read each entry since it was published.
	readers map[types.NamespacedName]sets.Set[types.NamespacedName]
}

// read returns a repository's entry, and has the chart woken by the next.
func (b *indexBoard) read(repository, chart types.NamespacedName) indexEntry {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.readers == nil {
		b.readers = map[types.NamespacedName]sets.Set[types.NamespacedName]{}
	}
	if b.readers[repository] == nil {
		b.readers[repository] = sets.New[types.NamespacedName]()
	}
	b.readers[repository].Insert(chart)
	return b.entries[repository]
}

// publish replaces a repository's entry. The zero entry removes it.
func (b *indexBoard) publish(repository types.NamespacedName, entry indexEntry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.entries == nil {
		b.entries = map[types.NamespacedName]indexEntry{}
	}
	if b.entries[repository] = entry; entry.uid == "" {
		delete(b.entries, repository)
	}
	for chart := range b.readers[repository] {
		b.wakeChart(chart)
	}
	delete(b.readers, repository)
}
