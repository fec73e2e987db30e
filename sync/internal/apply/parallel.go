package apply

import (
	"iter"
	"sync"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// parallelRequests is how many requests one pass has in flight.
const parallelRequests = 8

func pick(steps []*step, wanted action) []*step {
	var picked []*step
	for _, s := range steps {
		if s.action == wanted {
			picked = append(picked, s)
		}
	}
	return picked
}

func inParallel[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelRequests)
	for _, item := range items {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			do(item)
		})
	}
	running.Wait()
}

// byKind splits sorted items into runs of one kind. Order matters between kinds
// and not within one.
func byKind[T any](items []T, ref func(T) cluster.Ref) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for start, end := 0, 0; start < len(items); start = end {
			kind := ref(items[start]).GVK.GroupKind()
			for end < len(items) && ref(items[end]).GVK.GroupKind() == kind {
				end++
			}
			if !yield(items[start:end]) {
				return
			}
		}
	}
}
