package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	stopGrace  = 45 * time.Second
	raceReport = "DATA RACE"
)

// Lockstep is a `lockstep run` that belongs to one test. The test fails if it
// ends by itself, reports a data race or does not stop cleanly; whenever the
// test fails, its log is printed.
type Lockstep struct {
	// User is the name that the cluster knows it by.
	User string
	// StoragePath is its data folder, which outlasts a restart.
	StoragePath string

	rig      *Rig
	identity controlplane.User
	args     []string
	env      []string
	logPath  string
	last     *process.Process
	running  atomic.Pointer[process.Process] // nil once the test has ended it
}

// Start runs Lockstep for the test's namespace, as a cluster administrator of
// its own. The flags come after the rig's, and so override them. Start does not
// wait: whatever exists or is created meanwhile gets reconciled.
func (r *Rig) Start(flags ...string) *Lockstep {
	r.t.Helper()
	return r.start("lockstep-"+r.uniqueName(), []string{controlplane.Admins}, nil, flags)
}

// StartWithEnv is Start with more variables in the environment, each as NAME=value.
func (r *Rig) StartWithEnv(env []string, flags ...string) *Lockstep {
	r.t.Helper()
	return r.start("lockstep-"+r.uniqueName(), []string{controlplane.Admins}, env, flags)
}

// StartAs is Start for a user who has only the rights that the test grants it
// through RBAC. The name may be that of a service account.
func (r *Rig) StartAs(user string, flags ...string) *Lockstep {
	r.t.Helper()
	return r.start(user, nil, nil, flags)
}

// StartWithoutFlags runs a plain `lockstep run`. That serves every namespace,
// so the test must not be parallel. Its StoragePath is the user's cache folder.
func (r *Rig) StartWithoutFlags() *Lockstep {
	r.t.Helper()
	l := r.newLockstep("lockstep-"+r.uniqueName(), []string{controlplane.Admins})
	l.StoragePath = shared.cacheHome()
	return r.launch(l)
}

func (r *Rig) start(user string, groups, env, flags []string) *Lockstep {
	r.t.Helper()
	l := r.newLockstep(user, groups)
	l.env = env
	l.args = slices.Concat(l.args, []string{
		"--watch-all-namespaces=false", "--namespace=" + r.Namespace,
		"--enable-leader-election=false", // The Lease's renewals would be among the requests that tests count.
		"--metrics-addr=0", "--health-addr=0", "--storage-path=" + l.StoragePath,
	}, shared.runFlags, flags)
	return r.launch(l)
}

func (r *Rig) newLockstep(user string, groups []string) *Lockstep {
	r.t.Helper()
	identity, err := shared.cluster.NewUser(user, groups...)
	require.NoError(r.t, err)
	dir := r.tempDir()
	return &Lockstep{
		User:        user,
		StoragePath: filepath.Join(dir, "storage"),
		rig:         r,
		identity:    identity,
		args:        []string{"run"},
		logPath:     filepath.Join(dir, "log"),
	}
}

func (r *Rig) launch(l *Lockstep) *Lockstep {
	r.t.Helper()
	l.Restart()
	r.t.Cleanup(l.finish)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.instances = append(r.instances, l)
	return l
}

// Stop shuts it down with SIGTERM, if it is running.
func (l *Lockstep) Stop() {
	l.rig.t.Helper()
	if p := l.release(); p != nil {
		assert.NoError(l.rig.t, p.Stop(stopGrace), "lockstep did not stop cleanly")
	}
}

// Kill ends it as a crash would, if it is running.
func (l *Lockstep) Kill() {
	l.rig.t.Helper()
	if p := l.release(); p != nil {
		p.Kill()
	}
}

// Restart stops it if it is running, and starts it with the same user, storage,
// log and flags. Further flags apply to this run only.
func (l *Lockstep) Restart(flags ...string) {
	l.rig.t.Helper()
	l.Stop()
	// The test's context ends before its cleanup, which wants a clean stop.
	ctx := context.WithoutCancel(l.rig.t.Context())
	cmd := shared.command(ctx, l.identity, shared.lockstep, slices.Concat(l.args, flags)...)
	cmd.Env = append(cmd.Env, l.env...)
	p, err := process.Start(cmd, l.logPath)
	require.NoError(l.rig.t, err)
	l.last = p
	l.running.Store(p)
}

// Logs returns all that it has printed, across restarts.
func (l *Lockstep) Logs() string { return l.last.Log() }

// AwaitLog waits until the log contains text.
func (l *Lockstep) AwaitLog(text string) {
	l.rig.t.Helper()
	l.rig.Await("a line in the log", func() error {
		if !strings.Contains(l.Logs(), text) {
			return fmt.Errorf("none contains %q", text)
		}
		return nil
	})
}

// release returns the process for the caller to end, or nil if there is none.
func (l *Lockstep) release() *process.Process {
	l.rig.t.Helper()
	p := l.running.Swap(nil)
	if p != nil && p.Exited() {
		l.rig.t.Errorf("lockstep ended by itself (error: %v)", p.Wait())
		return nil
	}
	return p
}

// routineLines tell of controllers that start and stop, and would bury a failure.
var routineLines = regexp.MustCompile(`(?m)^.*"(Starting (EventSource|Controller|workers)|Shutdown signal received|All workers finished|Stopping and waiting).*\n`)

func (l *Lockstep) finish() {
	t := l.rig.t
	t.Helper()
	l.Stop()
	logs := l.Logs()
	if strings.Contains(logs, raceReport) {
		t.Error("lockstep reported a data race")
	}
	if strings.Contains(logs, "[recovered]") {
		t.Error("lockstep recovered from a panic")
	}
	if t.Failed() {
		t.Logf("log of %s:\n%s", l.User, routineLines.ReplaceAllString(logs, ""))
	}
}

func (r *Rig) started() []*Lockstep {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.instances)
}

func (r *Rig) lockstepDied() bool {
	return slices.ContainsFunc(r.started(), func(l *Lockstep) bool {
		p := l.running.Load()
		return p != nil && p.Exited()
	})
}

// tempDir returns a folder that, unlike t.TempDir, is removed even after a crash.
func (r *Rig) tempDir() string {
	r.t.Helper()
	dir := shared.dir.Join(r.uniqueName())
	require.NoError(r.t, os.Mkdir(dir, 0o700))
	return dir
}
