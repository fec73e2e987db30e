package remote

import (
	"context"
	"errors"
	"net"

	"golang.org/x/net/proxy"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// socksDialer returns how to connect to an SSH server.
func socksDialer(p web.Proxy) (func(ctx context.Context, server string) (net.Conn, error), error) {
	address, err := p.URL()
	switch {
	case err != nil:
		return nil, err
	case address == nil:
		return dialUntil, nil
	case address.Scheme != "socks5":
		return nil, errors.New("SSH needs a proxy whose 'address' starts with socks5://")
	}
	return func(ctx context.Context, server string) (net.Conn, error) {
		through, err := proxy.FromURL(address, forward(func(address string) (net.Conn, error) { return dialUntil(ctx, address) }))
		if err != nil {
			return nil, err
		}
		return through.Dial("tcp", server)
	}, nil
}

type forward func(address string) (net.Conn, error)

func (f forward) Dial(_, address string) (net.Conn, error) { return f(address) }
