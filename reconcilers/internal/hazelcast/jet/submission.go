package jet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/download"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

// outcome is what is known about a jar's main method.
type outcome int

const (
	// unknown is for a request without an answer.
	unknown outcome = iota
	underWay
	// notRun is for a failure before the member had the jar.
	notRun
	// returned says that the member is done with the jar, with or without an exception.
	returned
)

// A submission is one request to a member to run a jar.
type submission struct {
	member fleet.Target
	jar    jar
	launch client.Launch
}

// run returns the outcome and, if something went wrong, what.
func (s submission) run(ctx context.Context, awaitTurn func() error) (outcome, string) {
	upload := io.NewSectionReader(bytes.NewReader(s.jar.content), 0, int64(len(s.jar.content)))
	if s.jar.url != nil {
		file, err := os.CreateTemp("", "lockstep-jar-")
		if err != nil {
			return notRun, err.Error()
		}
		defer os.Remove(file.Name())
		defer file.Close()
		_ = os.Remove(file.Name()) // Where an open file can be removed, not even a crash leaves it.
		if upload, err = s.download(ctx, file); err != nil {
			return notRun, fmt.Sprint("spec.remoteURL: ", err)
		}
	}

	if err := awaitTurn(); err != nil {
		return notRun, err.Error()
	}
	// The fleet's connection would be of no use to anybody else until the main method returns.
	member, err := client.Dial(ctx, s.member.IP, s.member.ClusterName, s.member.Security)
	if err != nil {
		return notRun, fmt.Sprintf("member %s: %v", s.member.Pod, err)
	}
	defer member.Close()
	if s.jar.path != "" {
		err = member.RunFile(ctx, s.launch, s.jar.path)
	} else {
		err = member.RunUpload(ctx, s.launch, upload)
	}
	switch exception, answered := errors.AsType[*wire.Error](err); {
	case err == nil:
		return returned, ""
	case errors.Is(err, client.ErrNotRun):
		return notRun, fmt.Sprintf("member %s: %v", s.member.Pod, err)
	case answered && exception.RootCause().Code != wire.CodeMemberNotActive: // A member that stops is not the jar's fault.
		return returned, exception.RootCause().Error()
	default:
		return unknown, err.Error()
	}
}

// download passes on nothing but a jar, so that a member cannot be used to read whatever
// else Lockstep can reach.
func (s submission) download(ctx context.Context, file *os.File) (*io.SectionReader, error) {
	// A member on loopback shares Lockstep's machine, and could call those addresses itself.
	fetcher := download.Fetcher{MaxSize: download.MaxSize, AllowLoopback: net.ParseIP(s.member.IP).IsLoopback()}
	if err := fetcher.Fetch(ctx, s.jar.url, file); err != nil {
		return nil, err
	}
	start := make([]byte, len(zipSignature))
	if _, err := file.ReadAt(start, 0); err != nil || !isJar(start) {
		return nil, fmt.Errorf("what %s has sent is not a jar", s.jar.url.Hostname())
	}
	size, err := file.Seek(0, io.SeekEnd)
	return io.NewSectionReader(file, 0, size), err
}
