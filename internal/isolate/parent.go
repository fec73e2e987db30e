// Package isolate runs a job in a process of its own, with bounded time and memory. The process
// is the running executable, started again with the job's name in its environment.
package isolate

import (
	"context"
	"encoding/gob"
	"errors"
	"time"
)

// The ways in which a child can end without an answer.
var (
	ErrMemory  = errors.New("out of memory")
	ErrTime    = errors.New("out of time")
	ErrCrashed = errors.New("it crashed or was killed")
)

// Limits bound a child. Memory is in bytes.
type Limits struct {
	Memory int64
	Time   time.Duration
}

// A Pipe carries values to the other process and back.
type Pipe struct {
	*gob.Encoder
	*gob.Decoder
}

// Run starts the job that [Serve] has named, and ends it when talk returns. A slow job may be
// stopped to let others pass, and then talk is called again with a new child.
func Run(ctx context.Context, job string, limits Limits, talk func(Pipe) error) error {
	return bounded(ctx, limits, func(ctx context.Context) error {
		child, err := start(job)
		if err != nil {
			return err
		}
		defer child.end()
		return child.work(ctx, limits, talk)
	})
}

func bounded(ctx context.Context, limits Limits, work func(context.Context) error) error {
	return shared.run(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, ErrTime)
		defer cancel()
		err := work(ctx)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}
