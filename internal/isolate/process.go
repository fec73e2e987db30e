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
	"sync"
	"syscall"
)

const (
	marker = "LOCKSTEP_CHILD"
	// handshake sets the protocol apart from whatever the initialisation of other
	// packages has printed.
	handshake = "lockstep child\n"
	// exitMemory is the status with which a child ends itself at the limit.
	exitMemory = 3
)

// A process is a child, as its parent sees it.
type process struct {
	cmd    *exec.Cmd
	stdout *bufio.Reader
	pipe   Pipe
	// isGreeted is set once the handshake has been read.
	isGreeted bool
	// end kills it, and returns when it is gone.
	end func()
}

func start(job string) (*process, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Standard error is discarded: what a library prints before it exits can quote a Secret.
	cmd := exec.Command(executable) //nolint:gosec,noctx // The program is this one, and it may outlast a job's context.
	// Every linked package is initialised before the job begins. To collect meanwhile frees little, and takes a quarter of that time.
	cmd.Env = append(os.Environ(), marker+"="+job, "GOGC=off")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, stdout: bufio.NewReader(stdout)}
	p.pipe = Pipe{gob.NewEncoder(stdin), gob.NewDecoder(p.stdout)}
	p.end = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended by itself.
		_ = cmd.Wait()
	})
	return p, nil
}

// work has the child do its job once. After an error, the child is gone.
func (p *process) work(ctx context.Context, limits Limits, talk func(Pipe) error) error {
	defer context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })()
	err := p.begin(limits)
	if err == nil {
		err = talk(p.pipe)
	}
	if err == nil {
		return nil
	}
	switch p.end(); {
	case p.cmd.ProcessState.ExitCode() == exitMemory:
		return ErrMemory
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.EPIPE):
		return ErrCrashed
	default:
		return err
	}
}

func (p *process) begin(limits Limits) error {
	for !p.isGreeted {
		line, err := p.stdout.ReadString('\n')
		if err != nil {
			return err
		}
		p.isGreeted = strings.HasSuffix(line, handshake)
	}
	return p.pipe.Encode(limits)
}
