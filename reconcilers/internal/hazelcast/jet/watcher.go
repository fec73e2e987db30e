package jet

import (
	"context"
	"errors"
	"maps"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

// rejoinDelay gives a cluster time to settle on a new master.
const rejoinDelay = 200 * time.Millisecond

// A fate is what this process has witnessed of a job's end. If the members' accounts differ, the
// greatest one counts.
type fate int

const (
	// unfinished says that the member stopped, and had not told of the job's completion.
	unfinished fate = iota + 1
	// unseen is for a member that may still run, or that Lockstep has lost touch with.
	unseen
	completed
)

// watcher has each member tell it at once when a job completes. Members forget their jobs when they
// all stop, so a poll alone would take a job that completed just before for unfinished.
type watcher struct {
	*background
	wake func(types.NamespacedName)

	mu      sync.Mutex
	watches map[types.NamespacedName]*watch
}

// A watch is on one job.
type watch struct {
	job  int64
	ctx  context.Context
	stop context.CancelFunc
	// members are by their UUIDs.
	members map[string]*witness
}

// A witness is one member's account of a job.
type witness struct {
	fate     fate
	hasEnded bool
}

// follow is for a job that these members have just listed as unfinished. That outdates the accounts
// which have ended with anything but its completion.
func (w *watcher) follow(key types.NamespacedName, job int64, members []fleet.Member) {
	w.mu.Lock()
	defer w.mu.Unlock()
	current := w.watches[key]
	if current == nil || current.job != job || current.ctx.Err() != nil {
		w.drop(key)
		current = &watch{job: job, members: map[string]*witness{}}
		current.ctx, current.stop = context.WithCancel(w.ctx)
		w.watches[key] = current
	}
	maps.DeleteFunc(current.members, func(_ string, account *witness) bool { return account.hasEnded && account.fate != completed })
	for _, m := range members {
		if current.members[m.Client.UUID] != nil {
			continue
		}
		account := &witness{fate: unseen}
		current.members[m.Client.UUID] = account
		w.run(func() {
			awaitEnd(current.ctx, m.Target, job, func(latest witness) {
				w.mu.Lock()
				*account = latest
				w.mu.Unlock()
				if latest.fate != unseen {
					w.wake(key) // A refusal may also be the job's failure, which only a poll can tell.
				}
			})
		})
	}
}

// awaitEnd tells each change in what one member says of a job.
func awaitEnd(ctx context.Context, target fleet.Target, job int64, tell func(witness)) {
	last := unseen
	defer func() { tell(witness{last, true}) }()
	for {
		member, err := client.Dial(ctx, target.IP, target.ClusterName, target.Security)
		if err != nil {
			if !errors.Is(err, syscall.ECONNREFUSED) && !wire.IsHangUp(err) && !client.IsRefusal(err) {
				last = unseen // The member may be out of reach, and go on with the job.
			}
			return
		}
		tell(witness{fate: unseen})
		err = member.AwaitJob(ctx, job)
		member.Close()
		if last = fateAfter(err); !client.IsRefusal(err) {
			return
		}
		tell(witness{fate: last})
		select {
		case <-ctx.Done():
			return
		case <-time.After(rejoinDelay):
		}
	}
}

func fateAfter(awaited error) fate {
	switch {
	case awaited == nil:
		return completed
	case client.IsRefusal(awaited), wire.IsHangUp(awaited):
		return unfinished
	default:
		return unseen
	}
}

// fateOf is for a job whose members have all stopped.
func (w *watcher) fateOf(key types.NamespacedName, job int64) fate {
	w.mu.Lock()
	defer w.mu.Unlock()
	current := w.watches[key]
	if current == nil || current.job != job || len(current.members) == 0 {
		return unseen
	}
	told := unfinished
	for _, account := range current.members {
		told = max(told, account.fate)
	}
	return told
}

// stop ends a watch and keeps its accounts, which are needed again if the job's end is not stored.
func (w *watcher) stop(key types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if current := w.watches[key]; current != nil {
		current.stop()
	}
}

func (w *watcher) forget(key types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(key)
}

func (w *watcher) drop(key types.NamespacedName) {
	if old := w.watches[key]; old != nil {
		old.stop()
		delete(w.watches, key)
	}
}
