// Package instaclustr simulates the part of Instaclustr's REST API that
// Lockstep uses, with state, delays and faults.
//
// It follows the published API description and shares no code with the client.
// Where the description is silent, a Behaviour chooses the reading.
package instaclustr

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// Server is a simulated Instaclustr on a loopback port.
type Server struct {
	// URL is the value for --instaclustr-url.
	URL string

	owners owners

	mu       sync.Mutex
	accounts map[string]*Account // by username
}

// Start serves until ctx ends.
func Start(ctx context.Context) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the Instaclustr simulator: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), owners: owners{byID: map[string]*Account{}}, accounts: map[string]*Account{}}
	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return s, nil
}

func (s *Server) routes() http.Handler {
	const resources, lists = " /cluster-management/v2/resources/", " /cluster-management/v2/data-sources/"
	mux := http.NewServeMux()
	for kind, cloud := range map[Kind]string{GCPPeering: "gcp/vpc-peers", AWSPeering: "aws/vpc-peers", AzurePeering: "azure/vnet-peers"} {
		path := "providers/" + cloud + "/v2"
		mux.Handle("POST"+resources+path, s.route(kind, Create, (*Account).createPeering))
		mux.Handle("GET"+resources+path+"/{id}", s.route(kind, Get, (*Account).getPeering))
		mux.Handle("DELETE"+resources+path+"/{id}", s.route(kind, Delete, (*Account).deleteResource))
		mux.Handle("GET"+lists+path, s.route(kind, List, (*Account).listPeerings))
		if kind == AWSPeering {
			mux.Handle("PUT"+resources+path+"/{id}", s.route(kind, Update, (*Account).updatePeering))
		}
	}
	const mirrors = resources + "applications/kafka_connect/mirrors/v2"
	mux.Handle("POST"+mirrors, s.route(KafkaMirror, Create, (*Account).createMirror))
	mux.Handle("GET"+mirrors+"/{id}", s.route(KafkaMirror, Get, (*Account).getMirror))
	mux.Handle("PUT"+mirrors+"/{id}", s.route(KafkaMirror, Update, (*Account).updateMirror))
	mux.Handle("DELETE"+mirrors+"/{id}", s.route(KafkaMirror, Delete, (*Account).deleteResource))
	mux.Handle("GET"+lists+"kafka_connect_cluster/{id}/mirrors/v2/{$}", s.route(KafkaMirror, List, (*Account).listMirrors))
	mux.Handle("GET"+lists+"clusters/v2", s.route("", ListClusters, (*Account).listClusters))
	for application, known := range applications {
		mux.Handle("GET"+resources+"applications/"+known.route, s.route("", GetCluster, application.getCluster))
	}
	return mux
}

// NewAccount opens an empty account with fresh credentials.
func (s *Server) NewAccount(behaviour Behaviour) *Account {
	account := newAccount(behaviour, &s.owners)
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

// route puts authentication, the rate limit and faults around an operation.
func (s *Server) route(kind Kind, call Call, operate func(*Account, request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Once the body is drained, net/http notices a client that dies.
		body, err := io.ReadAll(r.Body)
		account, ok := s.authenticate(r)
		effect := func() answer {
			return operate(account, request{kind, r.PathValue("id"), r.Header.Get("Content-Type"), body})
		}
		switch {
		case err != nil:
			failure(http.StatusBadRequest, err.Error()).send(w)
		case !ok:
			failure(http.StatusUnauthorized, "the user name or API key is wrong").send(w)
		case !account.admit():
			failure(http.StatusTooManyRequests, "too many requests").send(w)
		default:
			account.receive(kind, call).respond(r.Context(), effect).send(w)
		}
	}
}

type request struct {
	kind        Kind
	id          string
	contentType string
	body        []byte
}

// withBody runs an operation on a request's body, if that is valid.
func withBody[T interface{ validate() error }](req request, operate func(T) answer) answer {
	if req.contentType != "application/json" {
		return failure(http.StatusUnsupportedMediaType, "send application/json")
	}
	var body T
	decoder := json.NewDecoder(bytes.NewReader(req.body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&body)
	if err == nil {
		err = body.validate()
	}
	if err != nil {
		return failure(http.StatusBadRequest, err.Error())
	}
	return operate(body)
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
