package jet

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// maxDownloads bounds the disk space that jars take.
	maxDownloads = 4

	minRetryDelay, maxRetryDelay = 15 * time.Second, 10 * time.Minute
)

// An attempt is the course of one submission. Only this process knows of it.
type attempt struct {
	// deadline is that of the intent which it carries out.
	deadline     time.Time
	began, ended time.Time
	outcome      outcome
	cause        string

	stop context.CancelFunc
	done <-chan struct{}
	// occupies is the address of the member, once it is this attempt's turn there.
	occupies string
}

// retryAt waits longer after an attempt that was costly.
func (a attempt) retryAt() time.Time {
	if a.outcome != notRun {
		return time.Time{}
	}
	return a.ended.Add(min(max(10*a.ended.Sub(a.began), minRetryDelay), maxRetryDelay))
}

// submitter runs submissions in the background, since a download or a main method may
// take minutes.
type submitter struct {
	*background
	wake      func(types.NamespacedName)
	downloads *semaphore.Weighted

	mu       sync.Mutex
	attempts map[types.NamespacedName]*attempt
}

func newSubmitter(tasks *background, wake func(types.NamespacedName)) *submitter {
	return &submitter{background: tasks, wake: wake, downloads: semaphore.NewWeighted(maxDownloads), attempts: map[types.NamespacedName]*attempt{}}
}

// start begins an object's next attempt, and wakes the object when that ends.
func (s *submitter) start(key types.NamespacedName, deadline time.Time, work submission) {
	s.interrupt(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, stop := context.WithCancel(s.ctx)
	a := &attempt{deadline: deadline, began: time.Now(), outcome: underWay, stop: stop, done: ctx.Done()}
	s.attempts[key] = a
	s.run(func() {
		defer stop()
		outcome, cause := s.carryOut(ctx, a, work)
		s.mu.Lock()
		a.outcome, a.cause, a.ended = outcome, cause, time.Now()
		s.mu.Unlock()
		s.wake(key)
	})
}

func (s *submitter) carryOut(ctx context.Context, a *attempt, work submission) (outcome, string) {
	if work.jar.url != nil {
		if err := s.downloads.Acquire(ctx, 1); err != nil {
			return notRun, err.Error()
		}
		defer s.downloads.Release(1)
	}
	return work.run(ctx, func() error { return s.awaitTurn(a, work.member.IP) })
}

// awaitTurn gives a member one jar at a time. As many main methods as it has processors
// would leave it no thread to answer any client with.
func (s *submitter) awaitTurn(a *attempt, member string) error {
	for {
		holder := s.tryTurn(a, member)
		if holder == nil {
			return nil
		}
		select {
		case <-holder.done:
		case <-a.done:
			return context.Canceled
		}
	}
}

// tryTurn returns the attempt that occupies a member, or else gives the member to this one.
func (s *submitter) tryTurn(a *attempt, member string) (holder *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.attempts {
		select {
		case <-other.done:
		default:
			if other.occupies == member {
				return other
			}
		}
	}
	a.occupies = member
	return nil
}

// latest returns an object's last attempt, or the zero one.
func (s *submitter) latest(key types.NamespacedName) attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.attempts[key]; a != nil {
		return *a
	}
	return attempt{}
}

// interrupt ends an attempt soon. A main method that has been called goes on.
func (s *submitter) interrupt(key types.NamespacedName) {
	if a := s.latest(key); a.outcome == underWay {
		a.stop()
	}
}

func (s *submitter) forget(key types.NamespacedName) {
	s.interrupt(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.attempts, key)
}
