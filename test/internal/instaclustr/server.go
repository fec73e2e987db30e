// Package instaclustr simulates the part of Instaclustr's REST API that
// Lockstep uses, with state, delays and faults.
//
// It follows the published API description and shares no code with the client.
// Where the description is silent, a Behaviour chooses the reading. Accounts
// are independent of each other, so parallel tests can share one Server.
package instaclustr

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	gcpPeerings    = "/cluster-management/v2/resources/providers/gcp/vpc-peers/v2"
	gcpPeeringList = "/cluster-management/v2/data-sources/providers/gcp/vpc-peers/v2"
)

// Server is a simulated Instaclustr on a loopback port.
type Server struct {
	// URL is the value for --instaclustr-url.
	URL string

	mu       sync.Mutex
	accounts map[string]*Account // by username
}

// Start serves until ctx ends.
func Start(ctx context.Context) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the Instaclustr simulator: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), accounts: map[string]*Account{}}

	mux := http.NewServeMux()
	mux.Handle("POST "+gcpPeerings, s.route(Create, (*Account).createPeering))
	mux.Handle("GET "+gcpPeerings+"/{id}", s.route(Get, (*Account).getPeering))
	mux.Handle("DELETE "+gcpPeerings+"/{id}", s.route(Delete, (*Account).deletePeering))
	mux.Handle("GET "+gcpPeeringList, s.route(List, (*Account).listPeerings))

	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return s, nil
}

// NewAccount opens an empty account with fresh credentials.
func (s *Server) NewAccount(behaviour Behaviour) *Account {
	account := newAccount(behaviour)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accounts[account.Username] = account
	return account
}

func (s *Server) authenticate(r *http.Request) (*Account, bool) {
	username, key, _ := r.BasicAuth()
	s.mu.Lock()
	defer s.mu.Unlock()
	account, ok := s.accounts[username]
	return account, ok && account.APIKey == key
}

// route puts authentication, counting and faults around an operation.
func (s *Server) route(call Call, operate func(*Account, request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		account, ok := s.authenticate(r)
		if !ok {
			failure(http.StatusUnauthorized, "the user name or API key is wrong").send(w)
			return
		}
		req, err := readRequest(r)
		if err != nil {
			failure(http.StatusBadRequest, err.Error()).send(w)
			return
		}
		effect := func() answer { return operate(account, req) }
		if fault := account.receive(call); fault != nil {
			fault.distort(r.Context(), effect).send(w)
			return
		}
		effect().send(w)
	}
}

type request struct {
	id          string
	contentType string
	body        []byte
}

// readRequest drains the body, after which net/http notices a client that dies.
func readRequest(r *http.Request) (request, error) {
	body, err := io.ReadAll(r.Body)
	return request{id: r.PathValue("id"), contentType: r.Header.Get("Content-Type"), body: body}, err
}

// An answer is an HTTP response. The zero value closes the connection instead.
type answer struct {
	status int
	body   []byte
}

func answerWith[T any](status int, body T) answer {
	encoded, err := json.Marshal(body)
	if err != nil {
		return answer{status: http.StatusInternalServerError}
	}
	return answer{status: status, body: encoded}
}

func failure(status int, message string) answer {
	return answerWith(status, map[string][]map[string]string{
		"errors": {{"name": http.StatusText(status), "message": message}},
	})
}

func (a answer) send(w http.ResponseWriter) {
	if a.status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}
