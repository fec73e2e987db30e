package cluster

import (
	"sync/atomic"
	"time"
)

const (
	// A request most likely waits for an admission webhook once it has taken as long as so many
	// reads, which pass none. If reads are slow too, the server is busy, and more workers would not help.
	readsPerRequest = 20
	minPatience     = 200 * time.Millisecond
	// paceWeight is how many reads the mean mostly rests on.
	paceWeight = 8
)

// pace is a moving mean of the time that a cluster takes for a read.
type pace struct{ mean atomic.Int64 }

// note may lose a value to another that comes at the same moment.
func (p *pace) note(read time.Duration) {
	mean := p.mean.Load()
	p.mean.Store(mean + (int64(read)-mean)/paceWeight)
}

// patience is how long a request may keep other apps waiting for its worker.
func (p *pace) patience() time.Duration {
	return max(minPatience, readsPerRequest*time.Duration(p.mean.Load()))
}
