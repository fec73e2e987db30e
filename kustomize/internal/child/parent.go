package child

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// ErrNoAnswer means that the child did not start, crashed, or ran out of time or memory.
// That may be the machine's fault, so another try may go better.
var ErrNoAnswer = errors.New("the build's process gave no answer")

var errMemory = errors.New("out of memory")

// noAnswerError is ErrNoAnswer in other words.
type noAnswerError struct{ error }

func (e noAnswerError) Unwrap() []error { return []error{e.error, ErrNoAnswer} }

// Render is render.InOwnProcess in a child process.
func Render(ctx context.Context, repository render.Repository, request render.Request) ([]render.Manifest, error) {
	limits := request.Limits
	var result message
	err := shared.run(ctx, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, limit.Errorf("--max-render-time", "it was stopped after %s", limits.Time))
		defer cancel()
		if result, err = run(ctx, repository, request); err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	})
	switch {
	case errors.Is(err, errMemory):
		return nil, noAnswerError{limit.Errorf("--max-render-memory", "%s: the build needs more than %s of memory", request.Dir, limit.Bytes(limits.Memory))}
	case err != nil:
		return nil, fmt.Errorf("%s: %w: %w", request.Dir, ErrNoAnswer, err)
	case result.Failure != "":
		return nil, errors.New(result.Failure)
	default:
		return result.Manifests, nil
	}
}

func run(ctx context.Context, repository render.Repository, request render.Request) (message, error) {
	executable, err := os.Executable()
	if err != nil {
		return message{}, err
	}
	// Standard error is discarded: what kustomize prints before it exits can quote a Secret.
	cmd := exec.CommandContext(ctx, executable) //nolint:gosec // The program is this one.
	cmd.Env = append(os.Environ(), marker+"=1")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return message{}, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return message{}, err
	}
	if err := cmd.Start(); err != nil {
		return message{}, err
	}
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	defer stop()

	result, err := serveReads(bufio.NewReader(stdout), stdin, repository, request)
	// Whether it has answered or not, the child has nothing left to tell.
	stop()
	switch {
	case err != nil && cmd.ProcessState.ExitCode() == exitMemory:
		err = errMemory
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("kustomize crashed or was killed")
	}
	return result, err
}

// serveReads answers the child's questions until it sends its result.
func serveReads(from *bufio.Reader, to io.Writer, repository render.Repository, request render.Request) (message, error) {
	for line := ""; !strings.HasSuffix(line, handshake); {
		var err error
		if line, err = from.ReadString('\n'); err != nil {
			return message{}, err
		}
	}
	decoder, encoder := gob.NewDecoder(from), gob.NewEncoder(to)
	if err := encoder.Encode(request); err != nil {
		return message{}, err
	}
	for {
		var received message
		if err := decoder.Decode(&received); err != nil {
			return message{}, err
		}
		var reply answer
		var err error
		switch received.Operation {
		case opStat:
			reply.Entry, err = repository.Stat(received.Name)
		case opReadFile:
			if reply.Data, err = repository.ReadFile(received.Name); errors.Is(err, limit.ErrExceeded) {
				reply.Failure, err = err.Error(), nil
			}
		case opDiscover:
			reply.Names, err = repository.Discover(received.Name)
		case opDecrypt:
			if reply.Data, err = repository.Decrypt(received.Name); err != nil {
				reply.Failure, err = err.Error(), nil
			}
		case opFinish:
			return received, nil
		}
		if err == nil {
			err = encoder.Encode(reply)
		}
		if err != nil {
			return message{}, err
		}
	}
}
