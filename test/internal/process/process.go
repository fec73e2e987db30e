// Package process runs child processes that do not outlive their parent, and
// finds ports for them.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	probeInterval = 25 * time.Millisecond
	tailLines     = 30
)

// Process is a long-running child whose output goes to a log file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
	exit    error // valid once done is closed
}

// Start runs cmd in the background and appends its output to the file logPath.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	return start(cmd, logPath, func(log *os.File) io.Writer { return log })
}

// StartPiped is Start with a pipe before the log, which then outlasts
// [Process.LimitFileSize].
func StartPiped(cmd *exec.Cmd, logPath string) (*Process, error) {
	return start(cmd, logPath, func(log *os.File) io.Writer { return io.MultiWriter(log) })
}

func start(cmd *exec.Cmd, logPath string, output func(log *os.File) io.Writer) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	cmd.Stdout = output(log)
	cmd.Stderr = cmd.Stdout
	tieToParent(cmd)

	p := &Process{cmd: cmd, logPath: logPath, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux ties a child to the thread that forked it, not to the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer log.Close()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exit = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", name(cmd), err)
	}
	return p, nil
}

// Output runs cmd to its end and returns its standard output. If it fails, the
// error holds its standard error and wraps an [exec.ExitError].
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := Run(cmd); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", name(cmd), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// Run is [exec.Cmd.Run] for a child that must not outlive this process.
func Run(cmd *exec.Cmd) error {
	tieToParent(cmd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

// AwaitReady calls probe until it succeeds. It gives up as soon as the process
// exits or ctx ends, and then quotes the end of the log.
func (p *Process) AwaitReady(ctx context.Context, probe func(context.Context) error) error {
	tick := time.NewTicker(probeInterval)
	defer tick.Stop()
	for {
		err := probe(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-tick.C:
		case <-p.done:
			return fmt.Errorf("%s ended before it was ready (%s):\n%s", name(p.cmd), p.cmd.ProcessState, p.tail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w\n%s", name(p.cmd), errors.Join(ctx.Err(), err), p.tail())
		}
	}
}

// ID is the operating system's number for the process.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait blocks until the process has ended, and returns nil if it exited with 0.
func (p *Process) Wait() error {
	<-p.done
	return p.exit
}

// Stop sends SIGTERM, and kills the process if it still runs after grace. It
// returns nil if the process exited with 0, or had no handler for the signal,
// as is the case with any that has only just started.
func (p *Process) Stop(grace time.Duration) error {
	p.Terminate()
	select {
	case <-p.done:
		if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGTERM {
			return nil
		}
		return p.exit
	case <-time.After(grace):
		p.Kill()
		return fmt.Errorf("%s still ran %s after SIGTERM", name(p.cmd), grace)
	}
}

// Terminate sends SIGTERM, and does not wait.
func (p *Process) Terminate() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // Fails only if it has ended already.
}

// Kill ends the process as a crash would, and returns when it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // Fails only if it has ended already.
	<-p.done
}

// Freeze suspends the process, as a paused machine would.
func (p *Process) Freeze() {
	_ = p.cmd.Process.Signal(syscall.SIGSTOP) // Fails only if it has ended already.
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw() {
	_ = p.cmd.Process.Signal(syscall.SIGCONT) // Fails only if it has ended already.
}

// Log returns the content of the log file.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(log)
}

func (p *Process) tail() string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

func name(cmd *exec.Cmd) string { return filepath.Base(cmd.Path) }
