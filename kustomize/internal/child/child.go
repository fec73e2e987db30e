package child

import (
	"errors"

	"github.com/lockstep-gitops/lockstep/internal/isolate"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

func init() { isolate.Serve(job, serve) }

func serve(pipe isolate.Pipe) error {
	var request render.Request
	if err := pipe.Decode(&request); err != nil {
		return err
	}
	manifests, err := render.InOwnProcess(parent{pipe}, request)
	result := message{Operation: opFinish, Manifests: manifests}
	if err != nil {
		result.Failure = err.Error()
	}
	return pipe.Encode(result)
}

// parent is the repository, as the parent process serves it.
type parent struct{ isolate.Pipe }

func (p parent) call(op operation, name string) (answer, error) {
	var reply answer
	if err := p.Encode(message{Operation: op, Name: name}); err != nil {
		return reply, err
	}
	err := p.Decode(&reply)
	if reply.Failure != "" {
		err = errors.New(reply.Failure)
	}
	return reply, err
}

func (p parent) Stat(name string) (inputs.Entry, error) {
	reply, err := p.call(opStat, name)
	return reply.Entry, err
}

func (p parent) ReadFile(name string) ([]byte, error) {
	reply, err := p.call(opReadFile, name)
	return reply.Data, err
}

func (p parent) Discover(dir string) ([]string, error) {
	reply, err := p.call(opDiscover, dir)
	return reply.Names, err
}

func (p parent) Decrypt(name string) ([]byte, error) {
	reply, err := p.call(opDecrypt, name)
	return reply.Data, err
}
