package isolate

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxIdle is how long a child waits for another job. It bridges the pauses within a sync.
	maxIdle = 5 * time.Second
	// startTime is about what a new child takes. A job waits that long for one that is at work.
	startTime = 100 * time.Millisecond
)

// A Pool is for a job that leaves nothing behind which could change the next one. It keeps a child
// for a moment, because starting one takes several times as long as an ordinary job.
type Pool struct {
	job string
	// first is held by one of the jobs under way.
	first chan struct{}

	mu   sync.Mutex
	idle []idleProcess
}

// NewPool is for the job that [Serve] has named.
func NewPool(job string) *Pool { return &Pool{job: job, first: make(chan struct{}, 1)} }

type idleProcess struct {
	*process
	expiry *time.Timer
}

// Run is like the function [Run]. Only a new child's failure counts, so none is the doing of an earlier job.
func (p *Pool) Run(ctx context.Context, limits Limits, talk func(Pipe) error) error {
	return bounded(ctx, limits, func(ctx context.Context) error {
		select {
		case p.first <- struct{}{}:
			defer func() { <-p.first }()
		case <-time.After(startTime):
		}
		if used := p.take(); used != nil {
			if err := p.work(ctx, used, limits, talk); err == nil || ctx.Err() != nil {
				return err
			}
		}
		child, err := start(p.job)
		if err != nil {
			return err
		}
		return p.work(ctx, child, limits, talk)
	})
}

func (p *Pool) work(ctx context.Context, child *process, limits Limits, talk func(Pipe) error) error {
	if err := child.work(ctx, limits, talk); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, idleProcess{child, time.AfterFunc(maxIdle, child.end)})
	return nil
}

// take returns the child that has worked last, so that the others expire, or nil.
func (p *Pool) take() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		last := p.idle[len(p.idle)-1]
		if p.idle = slices.Delete(p.idle, len(p.idle)-1, len(p.idle)); last.expiry.Stop() {
			return last.process
		}
	}
	return nil
}
