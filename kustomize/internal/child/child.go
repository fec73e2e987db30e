package child

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// maxStack makes an endless recursion fail long before it has taken Go's
// default of a gigabyte.
const maxStack = 32 << 20

// A hook for main to call could be forgotten, and each build would then start
// the importer's whole program, or its test suite, again.
func init() { //nolint:gochecknoinits // See above.
	if os.Getenv(marker) == "" {
		return
	}
	debug.SetMaxStack(maxStack)
	if serve(os.Stdin, os.Stdout) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(from io.Reader, to io.Writer) error {
	if _, err := io.WriteString(to, handshake); err != nil {
		return err
	}
	p := parent{decoder: gob.NewDecoder(from), encoder: gob.NewEncoder(to)}
	var request render.Request
	if err := p.decoder.Decode(&request); err != nil {
		return err
	}
	// A parent that has died cannot enforce the deadline.
	time.AfterFunc(request.Limits.Time+time.Second, func() { os.Exit(1) })
	watchMemory(request.Limits.Memory)
	manifests, err := render.InOwnProcess(p, request)
	result := message{Operation: opFinish, Manifests: manifests}
	if err != nil {
		result.Failure = err.Error()
	}
	return p.encoder.Encode(result)
}

// watchMemory ends the process once it holds more than it may. Go's own limit only
// makes the collector try harder, and one on addresses would count what Go reserves.
func watchMemory(most int64) {
	debug.SetMemoryLimit(most / 8 * 7)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	check := func() {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64()-samples[2].Value.Uint64() > uint64(most) {
			os.Exit(exitMemory)
		}
	}
	check()
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			check()
		}
	}()
}

// parent is the repository, as the parent process serves it.
type parent struct {
	decoder *gob.Decoder
	encoder *gob.Encoder
}

func (p parent) call(op operation, name string) (answer, error) {
	var reply answer
	if err := p.encoder.Encode(message{Operation: op, Name: name}); err != nil {
		return reply, err
	}
	err := p.decoder.Decode(&reply)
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
