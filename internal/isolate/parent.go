// Package isolate runs a job in a process of its own, with bounded time and memory. The process
// is the running executable, started again with the job's name in its environment.
package isolate

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	marker = "LOCKSTEP_CHILD"
	// handshake sets the protocol apart from whatever the initialisation of other
	// packages has printed.
	handshake = "lockstep child\n"
	// exitMemory is the status with which a child ends itself at the limit.
	exitMemory = 3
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
	return shared.run(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, ErrTime)
		defer cancel()
		err := run(ctx, job, limits, talk)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
}

func run(ctx context.Context, job string, limits Limits, talk func(Pipe) error) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	// Standard error is discarded: what a library prints before it exits can quote a Secret.
	cmd := exec.CommandContext(ctx, executable) //nolint:gosec // The program is this one.
	// Every linked package is initialised before the job begins. To collect meanwhile frees little, and takes a quarter of that time.
	cmd.Env = append(os.Environ(), marker+"="+job, "GOGC=off")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	pipe, err := connect(bufio.NewReader(stdout), stdin, limits)
	if err == nil {
		err = talk(pipe)
	}
	// Whether it has answered or not, the child has nothing left to tell.
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	switch {
	case err != nil && cmd.ProcessState.ExitCode() == exitMemory:
		return ErrMemory
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCrashed
	default:
		return err
	}
}

func connect(from *bufio.Reader, to io.Writer, limits Limits) (pipe Pipe, err error) {
	for line := ""; !strings.HasSuffix(line, handshake); {
		if line, err = from.ReadString('\n'); err != nil {
			return pipe, err
		}
	}
	pipe = Pipe{gob.NewEncoder(to), gob.NewDecoder(from)}
	return pipe, pipe.Encode(limits)
}
