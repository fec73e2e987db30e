package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

var errSHA256 = errors.New("the repository uses SHA-256 object names, and only SHA-1 is supported")

// A conversation is one listing of refs, followed by at most one request.
type conversation interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

// A dialer starts a conversation whose sockets close when the context ends.
type dialer func(context.Context) (conversation, error)

// dialUntil opens a socket that closes when ctx ends, which interrupts whatever
// waits on it, handshakes included.
func dialUntil(ctx context.Context, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return socket, nil
}

// Session is a listing of a remote's refs, and the means to fetch them. It is
// not safe for concurrent use.
type Session struct {
	remote *Remote
	refs   *packp.AdvRefs
	// unused is the conversation that gave refs, until a request uses it up.
	unused conversation
	cancel context.CancelFunc
}

// Connect lists the remote's refs. The session ends with ctx or with Close. All of Git's
// use of the network begins here, so this is where a reconciliation gives up its worker.
func (r *Remote) Connect(ctx context.Context) (*Session, error) {
	kube.ReleaseWorker(ctx)
	ctx, hangUp := context.WithCancel(ctx)
	talk, refs, err := r.list(ctx)
	if err != nil {
		defer hangUp()
		return nil, r.explain(ctx, err)
	}
	return &Session{remote: r, refs: refs, unused: talk, cancel: hangUp}, nil
}

func (r *Remote) list(ctx context.Context) (conversation, *packp.AdvRefs, error) {
	talk, err := r.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	refs, err := talk.AdvertisedReferencesContext(ctx)
	return talk, refs, err
}

// explain replaces the symptoms that go-git reports by their causes.
func (r *Remote) explain(ctx context.Context, err error) error {
	garbled, isGarbled := errors.AsType[*packp.ErrUnexpectedData](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return ErrEmptyRepository
	case isGarbled && bytes.Contains(garbled.Data, []byte("object-format=sha256")):
		return errSHA256
	}
	return r.redact(err)
}

// Close ends the session.
func (s *Session) Close() {
	if s.unused != nil {
		_ = s.unused.Close() // The socket is about to close anyway.
	}
	s.cancel()
}

// Request describes a pack.
type Request struct {
	Wants []plumbing.Hash
	// Haves are commits whose whole trees the client holds. The pack leaves
	// their objects out, and may hold deltas against them.
	Haves []plumbing.Hash
	// Depth, if set, asks for that many generations, counting Wants.
	Depth int
	// History asks for all ancestors of Wants.
	History bool
}

// Fetch writes the requested pack to w.
func (s *Session) Fetch(ctx context.Context, request Request, w io.Writer) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if err := s.fetch(ctx, request, w); err != nil {
		return s.remote.explain(ctx, err)
	}
	return nil
}

func (s *Session) fetch(ctx context.Context, request Request, w io.Writer) error {
	message, err := request.message(s.refs.Capabilities)
	if err != nil {
		return err
	}
	talk := s.unused
	s.unused = nil
	if talk == nil {
		if talk, _, err = s.remote.list(ctx); err != nil {
			return err
		}
	}
	response, err := talk.UploadPack(ctx, message)
	if err != nil {
		return err
	}
	defer response.Close()

	var pack io.Reader = response
	if message.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if message.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	if _, err := io.Copy(w, pack); err != nil {
		return fmt.Errorf("receiving the pack: %w", err)
	}
	return nil
}

// message puts the request in the terms that the server offers.
func (r Request) message(offered *capability.List) (*packp.UploadPackRequest, error) {
	message := packp.NewUploadPackRequestFromCapabilities(offered)
	message.Wants, message.Haves = r.Wants, r.Haves
	if offered.Supports(capability.NoProgress) {
		if err := message.Capabilities.Set(capability.NoProgress); err != nil {
			return nil, err
		}
	}
	if r.History || !offered.Supports(capability.Shallow) {
		return message, nil
	}

	message.Shallows = r.Haves
	// With a depth, the merge of an old branch cannot drag in all history. But
	// Git then leaves out the objects of Haves only if the pack is thin.
	if r.Depth > 0 || len(r.Haves) == 0 || offered.Supports(capability.ThinPack) {
		message.Depth = packp.DepthCommits(max(r.Depth, 1))
	}
	return message, message.Capabilities.Set(capability.Shallow)
}
