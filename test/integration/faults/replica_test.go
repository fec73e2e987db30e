package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/relay"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const stopGrace = 45 * time.Second

// A replica is a pod of Lockstep, with its own store and its own way to the API server.
type replica struct {
	dir string
	api *relay.API
	run atomic.Pointer[run] // nil while it is not wanted
}

// A run is one process of a replica.
type run struct {
	*process.Process

	replica *replica
	// ended is set if the test ends it, and disturbed if a fault may keep it from starting.
	ended, disturbed atomic.Bool
}

func (r *run) kill() {
	r.ended.Store(true)
	r.Kill()
}

func (r *replica) storage() string { return filepath.Join(r.dir, "storage") }

func (r *replica) kubeconfig() string { return filepath.Join(r.dir, "kubeconfig") }

func (r *replica) logPath() string { return filepath.Join(r.dir, "log") }

func (s *scene) newReplica() *replica {
	r := &replica{dir: s.TempDir()}
	var err error
	r.api, err = relay.StartAPI(s.Config, r.kubeconfig(), relay.Hooks{Before: s.inspectWrite, After: func(response *http.Response) bool {
		if current := r.run.Load(); current != nil && isLease(response.Request) {
			s.leader.Store(current)
		}
		return s.trap.pass(eventsOf(response)...)
	}})
	require.NoError(s.t, err)
	s.t.Cleanup(r.api.Close)
	return r
}

func (s *scene) start(r *replica) {
	// A slow machine may cost the leader so short a Lease, which is only one more fail-over.
	second := time.Second
	if rig.RaceEnabled() {
		second *= 2
	}
	p, err := process.StartPiped(s.Command(r.kubeconfig(), "run",
		"--watch-all-namespaces=false", "--namespace="+s.Namespace, "--storage-path="+r.storage(),
		"--cluster-name=prod", "--instaclustr-url="+s.instaclustr.URL,
		fmt.Sprint("--enable-leader-election=", s.paired),
		fmt.Sprint("--leader-election-lease-duration=", 4*second),
		fmt.Sprint("--leader-election-renew-deadline=", 3*second),
		fmt.Sprint("--leader-election-retry-period=", second/4),
	), r.logPath())
	require.NoError(s.t, err)
	started := &run{Process: p, replica: r}
	started.disturbed.Store(s.apiDown.Load())
	if r.run.Store(started); !s.paired {
		s.leader.Store(started)
	}
}

// pair changes between one replica without an election and two with.
func (s *scene) pair(paired bool) {
	if paired == s.paired {
		return
	}
	s.stopAll()
	s.paired = paired
	s.start(s.replicas[0])
	if paired {
		s.start(s.replicas[1])
	}
}

func (s *scene) stopAll() {
	for _, r := range s.replicas {
		if last := r.run.Swap(nil); last != nil {
			last.Thaw()
			if err := last.Stop(stopGrace); err != nil {
				s.checkExit(last)
			}
		}
	}
}

// restartExited restarts what has exited, as a kubelet would.
func (s *scene) restartExited() {
	for _, r := range s.replicas {
		if last := r.run.Load(); last != nil && last.Exited() {
			s.checkExit(last)
			s.start(r)
		}
	}
}

func (s *scene) checkExit(last *run) {
	if last.ended.Load() {
		return
	}
	exit, _ := errors.AsType[*exec.ExitError](last.Wait())
	log := last.Log()
	_, why, _ := strings.Cut(log[max(0, strings.LastIndex(log, "\nlockstep: ")):], "lockstep: ")
	excused := last.disturbed.Load() || strings.Contains(why, "leader election lost")
	assert.True(s.t, excused && exit != nil && exit.ExitCode() == 1, "lockstep ended by itself (%v): %s", last.Wait(), why)
	s.note("lockstep exits: %s", strings.TrimSpace(why))
}

// running returns the processes, whether they lead or not.
func (s *scene) running() (runs []*run) {
	for _, r := range s.replicas {
		if current := r.run.Load(); current != nil {
			runs = append(runs, current)
		}
	}
	return runs
}

// awaitLeader waits for one that is not the former.
func (s *scene) awaitLeader(former *run) {
	s.await("a leader", func() error {
		if leader := s.leader.Load(); leader == former || leader.Exited() {
			return errors.New("no other replica has taken the Lease")
		}
		return nil
	})
}
