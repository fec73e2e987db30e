// Package web has the little that Lockstep's plain HTTP clients and servers share.
package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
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

// Get returns the body at an address, if it has at most limit bytes.
func Get(ctx context.Context, client *http.Client, address string, limit int64) ([]byte, error) {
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
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("it has more than %d MiB", limit>>20)
	}
	return body, err
}

// ReadBody returns a request's body. If that fails or has more than Flux's 3 MiB,
// it answers the request.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 3<<20))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body has more than 3 MiB", http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the body cannot be read", http.StatusBadRequest)
	}
	return body, err == nil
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
