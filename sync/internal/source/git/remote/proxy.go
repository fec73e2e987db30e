package remote

import (
	"context"
	"errors"
	"net"
	"net/url"

	"golang.org/x/net/proxy"
)

// Proxy is a server that all connections go through. The zero value is none.
type Proxy struct {
	Address, Username, Password string
}

// url is nil for no proxy. Its error never quotes the address, which may hold a password.
func (p Proxy) url() (*url.URL, error) {
	if p.Address == "" {
		return nil, nil
	}
	address, err := url.Parse(p.Address)
	if err != nil || address.Host == "" {
		return nil, errors.New("the proxy's 'address' is no URL")
	}
	if p.Username != "" {
		address.User = url.UserPassword(p.Username, p.Password)
	}
	return address, nil
}

// socks returns the way to an SSH server.
func (p Proxy) socks() (func(ctx context.Context, server string) (net.Conn, error), error) {
	address, err := p.url()
	switch {
	case err != nil:
		return nil, err
	case address == nil:
		return dialUntil, nil
	case address.Scheme != "socks5" && address.Scheme != "socks5h":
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
