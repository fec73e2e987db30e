package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

var (
	errLeaseExpired = errors.New("leader election lost: the Lease was not renewed in time")
	errStopped      = errors.New("the controllers have stopped")
)

// election is the timing of leader election.
type election struct{ leaseDuration, renewDeadline, retryPeriod time.Duration }

func (e *election) bind(flags *pflag.FlagSet) {
	flags.DurationVar(&e.leaseDuration, "leader-election-lease-duration", 15*time.Second, "how long a replica waits for a silent leader before it takes over")
	flags.DurationVar(&e.renewDeadline, "leader-election-renew-deadline", 10*time.Second, "how long the leader tries to renew its Lease before it exits")
	flags.DurationVar(&e.retryPeriod, "leader-election-retry-period", 2*time.Second, "pause between attempts to take or renew the Lease")
}

// stored is the duration as the other replicas read it: a Lease has whole seconds.
func (e election) stored() time.Duration { return e.leaseDuration.Truncate(time.Second) }

func (e election) validate() error {
	switch {
	case e.retryPeriod <= 0:
		return fmt.Errorf("--leader-election-retry-period is %s; it must be positive", e.retryPeriod)
	case float64(e.renewDeadline) <= leaderelection.JitterFactor*float64(e.retryPeriod):
		return fmt.Errorf("--leader-election-renew-deadline is %s; it must be more than %v times the retry period of %s", e.renewDeadline, leaderelection.JitterFactor, e.retryPeriod)
	case e.stored() <= e.renewDeadline:
		return fmt.Errorf("--leader-election-lease-duration is %s; in whole seconds it must be more than the renew deadline of %s", e.leaseDuration, e.renewDeadline)
	default:
		return nil
	}
}

// configure sets a manager's timing, and returns the fence that its renewals extend.
func (e election) configure(options *manager.Options, config *rest.Config) *leaseFence {
	expired := make(chan struct{})
	f := &leaseFence{duration: min(e.retryPeriod+e.renewDeadline, e.stored()), expired: expired, expire: sync.OnceFunc(func() { close(expired) })}
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &e.leaseDuration, &e.renewDeadline, &e.retryPeriod
	options.LeaderElectionConfig = f.wrap(config)
	options.LeaderElectionConfig.Wrap(f.noteRenewals)
	return f
}

// A leaseFence stops a leader's requests once another replica could have the Lease.
//
// client-go counts its deadline from the first attempt that fails. So a leader that
// wakes from a pause would work for that long beside its successor, and prune what
// that has applied from a newer commit. The fence counts from the last success.
type leaseFence struct {
	duration time.Duration
	expired  <-chan struct{}
	expire   func()

	mu    sync.Mutex
	ends  time.Time // Zero until the Lease is taken.
	timer *time.Timer
	// isOver stops what outlives its manager, as a cancelled action of Helm's does.
	isOver bool
}

// run runs a manager until it ends. If the Lease may have expired, run returns at once, and the
// process must exit. The manager is not asked to stop then: its controllers may finish nothing,
// and controller-runtime has a data race if it stops just as it finds the Lease lost.
func (f *leaseFence) run(ctx context.Context, start func(context.Context) error) error {
	defer f.end()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, stop)
	defer detach()

	ended := make(chan error, 1)
	go func() { ended <- start(running) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return <-ended
	case <-f.expired:
		return errLeaseExpired
	}
}

func (f *leaseFence) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isOver = true
}

// check does not rely on the timer: after a pause, any goroutine may run before it.
func (f *leaseFence) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isOver {
		return errStopped
	}
	// Round(0) compares by the wall clock. The monotonic one stands still while a laptop sleeps.
	if now := time.Now(); f.ends.IsZero() || now.Before(f.ends) && now.Round(0).Before(f.ends) {
		return nil
	}
	f.expire()
	return errLeaseExpired
}

func (f *leaseFence) renewed(asked time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timer != nil {
		f.timer.Stop()
	}
	f.ends = asked.Add(f.duration)
	f.timer = time.AfterFunc(time.Until(f.ends), f.expire)
}

func (f *leaseFence) noteRenewals(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		asked := time.Now()
		response, err := next.RoundTrip(request)
		if err == nil && response.StatusCode < http.StatusMultipleChoices && request.Method != http.MethodGet &&
			strings.Contains(request.URL.Path, "/apis/coordination.k8s.io/") {
			f.renewed(asked)
		}
		return response, err
	})
}

// wrap returns a config whose requests fail once the Lease may have expired. So does a
// request that is answered only then, because the caller would go on to act on a forge or
// another service.
func (f *leaseFence) wrap(config *rest.Config) *rest.Config {
	fenced := rest.CopyConfig(config)
	fenced.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if err := f.check(); err != nil {
				return nil, err
			}
			response, err := next.RoundTrip(request)
			if lapsed := f.check(); lapsed != nil && err == nil {
				return nil, errors.Join(lapsed, response.Body.Close())
			}
			return response, err
		})
	})
	return fenced
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
