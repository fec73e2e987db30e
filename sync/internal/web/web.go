// Package web has the little that Lockstep's plain HTTP clients and servers share.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// Send is client.Do with an error that does not quote the URL, which may hold a token.
func Send(client *http.Client, request *http.Request) (*http.Response, error) {
	response, err := client.Do(request)
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	// The local port differs each time, and would make a lasting failure look new.
	if socket, ok := errors.AsType[*net.OpError](err); ok {
		socket.Source = nil
	}
	return response, err
}

// Get returns the body at an address, unless it is too large.
func Get(ctx context.Context, client *http.Client, address string, size limit.Size) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" {
		return nil, errors.New("it has no valid URL")
	}
	response, err := Send(client, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if response.ContentLength > size.Most {
		return nil, size.Refuse("it")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, min(size.Most, math.MaxInt64-1)+1))
	if int64(len(body)) > size.Most {
		return nil, size.Refuse("it")
	}
	return body, err
}

// Serve has every replica of a manager answer at an address, and returns that with
// its port.
func Serve(mgr manager.Manager, name, address string, handler http.Handler) (net.Addr, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serving %s: %w", name, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute}
	return listener.Addr(), mgr.Add(&manager.Server{Name: name, Server: server, Listener: listener, ShutdownTimeout: new(5 * time.Second)})
}
