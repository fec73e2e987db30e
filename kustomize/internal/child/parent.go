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
	"runtime"
	"strings"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// ErrNoAnswer means that the child did not start, crashed or ran out of time.
// That may be the machine's fault, so another try may go better.
var ErrNoAnswer = errors.New("the build's process gave no answer")

// slots bounds the children, each of which loads a schema of its own.
var slots = make(chan struct{}, runtime.GOMAXPROCS(0))

// Render is render.Alone in a child process.
func Render(ctx context.Context, repository render.Repository, request render.Request) ([]render.Manifest, error) {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("stopped after %s", deadline))
	defer cancel()

	result, err := run(ctx, repository, request)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("%s: %w: %w", request.Dir, ErrNoAnswer, err)
	}
	if result.Failure != "" {
		return nil, errors.New(result.Failure)
	}
	return result.Manifests, nil
}

func run(ctx context.Context, repository render.Repository, request render.Request) (message, error) {
	executable, err := os.Executable()
	if err != nil {
		return message{}, err
	}
	// Standard error is discarded: kustomize's last words can quote a Secret.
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
	defer func() {
		// Whether it has answered or not, the child has nothing left to tell.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()

	result, err := converse(bufio.NewReader(stdout), stdin, repository, request)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("kustomize crashed or was killed")
	}
	return result, err
}

// converse answers the child's questions until it sends its result.
func converse(from *bufio.Reader, to io.Writer, repository render.Repository, request render.Request) (message, error) {
	for line := ""; !strings.HasSuffix(line, greeting); {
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
			reply.Data, err = repository.ReadFile(received.Name)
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
