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

var errLeaseLapsed = errors.New("leader election lost: the Lease was not renewed in time")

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

// configure sets a manager's timing, and returns the tenure that its renewals extend.
func (e election) configure(options *manager.Options, config *rest.Config) *tenure {
	t := &tenure{lasts: min(e.retryPeriod+e.renewDeadline, e.stored())}
	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = &e.leaseDuration, &e.renewDeadline, &e.retryPeriod
	options.LeaderElectionConfig = t.fence(config)
	options.LeaderElectionConfig.Wrap(t.noteRenewals)
	return t
}

// A tenure is the time for which no other replica can have the Lease.
//
// client-go counts its deadline from the first attempt that fails. So a leader that
// wakes from a pause would work for that long beside its successor, and prune what
// that has applied from a newer commit. A tenure counts from the last success.
type tenure struct {
	lasts time.Duration

	mu    sync.Mutex
	ends  time.Time // Zero until the Lease is taken.
	lapse func()
	alarm *time.Timer
}

// run calls start, and ends its context as soon as the tenure lapses.
func (t *tenure) run(ctx context.Context, start func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t.mu.Lock()
	t.lapse = func() { cancel(errLeaseLapsed) }
	t.mu.Unlock()
	err := start(ctx)
	if cause := context.Cause(ctx); errors.Is(cause, errLeaseLapsed) {
		return cause
	}
	return err
}

// check does not rely on the alarm: after a pause, any goroutine may run before it.
func (t *tenure) check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ends.IsZero() || time.Now().Before(t.ends) {
		return nil
	}
	t.lapse()
	return errLeaseLapsed
}

func (t *tenure) renewed(asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alarm != nil {
		t.alarm.Stop()
	}
	t.ends = asked.Add(t.lasts)
	t.alarm = time.AfterFunc(time.Until(t.ends), t.lapse)
}

func (t *tenure) noteRenewals(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		asked := time.Now()
		response, err := next.RoundTrip(request)
		// Events about the election come this way too.
		if err == nil && response.StatusCode < http.StatusMultipleChoices && request.Method != http.MethodGet &&
			strings.Contains(request.URL.Path, "/apis/coordination.k8s.io/") {
			t.renewed(asked)
		}
		return response, err
	})
}

// fence returns a config whose requests fail once the tenure has lapsed. So do those that
// are answered only then, because a stored intent or verdict is leave to act outside.
func (t *tenure) fence(config *rest.Config) *rest.Config {
	fenced := rest.CopyConfig(config)
	fenced.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if err := t.check(); err != nil {
				return nil, err
			}
			response, err := next.RoundTrip(request)
			if lapsed := t.check(); lapsed != nil && err == nil {
				return nil, errors.Join(lapsed, response.Body.Close())
			}
			return response, err
		})
	})
	return fenced
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
