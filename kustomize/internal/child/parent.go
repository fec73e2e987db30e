package child

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep-gitops/lockstep/internal/isolate"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// ErrNoAnswer means that the child did not start, crashed, or ran out of time or memory.
// That may be the machine's fault, so another try may go better.
var ErrNoAnswer = errors.New("the build's process gave no answer")

// noAnswerError is ErrNoAnswer in other words.
type noAnswerError struct{ error }

func (e noAnswerError) Unwrap() []error { return []error{e.error, ErrNoAnswer} }

// Render is render.InOwnProcess in a child process.
func Render(ctx context.Context, repository render.Repository, request render.Request) ([]render.Manifest, error) {
	limits := request.Limits
	var result message
	err := isolate.Run(ctx, job, isolate.Limits{Memory: limits.Memory, Time: limits.Time}, func(pipe isolate.Pipe) (err error) {
		result, err = serveReads(pipe, repository, request)
		return err
	})
	if errors.Is(err, isolate.ErrTime) {
		err = limit.Errorf("--max-render-time", "it was stopped after %s", limits.Time)
	} else if errors.Is(err, isolate.ErrCrashed) {
		err = errors.New("kustomize crashed or was killed")
	}
	switch {
	case errors.Is(err, isolate.ErrMemory):
		return nil, noAnswerError{limit.Errorf("--max-render-memory", "%s: the build needs more than %s of memory", request.Dir, limit.Bytes(limits.Memory))}
	case err != nil:
		return nil, fmt.Errorf("%s: %w: %w", request.Dir, ErrNoAnswer, err)
	case result.Failure != "":
		return nil, errors.New(result.Failure)
	default:
		return result.Manifests, nil
	}
}

// serveReads answers the child's questions until it sends its result.
func serveReads(pipe isolate.Pipe, repository render.Repository, request render.Request) (message, error) {
	if err := pipe.Encode(request); err != nil {
		return message{}, err
	}
	for {
		var received message
		if err := pipe.Decode(&received); err != nil {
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
			err = pipe.Encode(reply)
		}
		if err != nil {
			return message{}, err
		}
	}
}
