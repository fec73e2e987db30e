//go:build openapi

package instaclustr_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

var (
	pathsInUse = regexp.MustCompile(`/(vpc-peers|vnet-peers|mirrors)/v2`)
	// Of the routes for clusters, Lockstep uses only those that read.
	clusterReads  = regexp.MustCompile(`^GET .*/(data-sources/clusters/v2|resources/applications/[a-z-]+/clusters/v2/\{clusterId\}/?)$`)
	pathParameter = regexp.MustCompile(`\{(\w+)\}`)
)

// A referee passes requests on to the simulator, and holds both sides to the
// API's description.
type referee struct {
	t         *testing.T
	simulator http.Handler

	mu     sync.Mutex
	unused map[string]bool
}

func newReferee(t *testing.T, simulatorURL string) (*referee, http.Handler) {
	t.Helper()
	description, err := openapi3.NewLoader().LoadFromFile(os.Getenv("INSTACLUSTR_OPENAPI"))
	require.NoError(t, err, "INSTACLUSTR_OPENAPI must be the path of Instaclustr's API description")
	openapi3.DefineStringFormatValidator("uuid", openapi3.NewRegexpFormatValidator(openapi3.FormatOfStringForUUIDOfRFC4122))
	for _, schema := range description.Components.Schemas {
		// The description allows unknown fields, which would hide a misspelt one.
		schema.Value.AdditionalProperties.Has = new(false)
	}
	target, err := url.Parse(simulatorURL)
	require.NoError(t, err)

	r := &referee{t: t, simulator: httputil.NewSingleHostReverseProxy(target), unused: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(_ http.ResponseWriter, req *http.Request) {
		t.Errorf("%s %s is not described", req.Method, req.URL)
	})
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			if pathsInUse.MatchString(path) || clusterReads.MatchString(method+" "+path) {
				route := &routers.Route{Spec: description, Path: path, PathItem: item, Method: method, Operation: operation}
				r.unused[method+" "+path] = true
				mux.Handle(method+" "+regexp.MustCompile(`/$`).ReplaceAllLiteralString(path, "/{$}"), r.judge(route))
			}
		}
	}
	require.NotEmpty(t, r.unused)
	return r, mux
}

func (r *referee) judge(route *routers.Route) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		delete(r.unused, route.Method+" "+route.Path)
		r.mu.Unlock()

		request := &openapi3filter.RequestValidationInput{Request: req, Route: route, PathParams: map[string]string{}}
		request.Options = &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true}
		for _, parameter := range pathParameter.FindAllStringSubmatch(route.Path, -1) {
			request.PathParams[parameter[1]] = req.PathValue(parameter[1])
		}
		requestErr := openapi3filter.ValidateRequest(req.Context(), request)

		answer := httptest.NewRecorder()
		r.simulator.ServeHTTP(answer, req)
		answerErr := openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: request, Status: answer.Code, Header: answer.Header(), Body: io.NopCloser(bytes.NewReader(answer.Body.Bytes())),
			// The description leaves out the 404 of a mirror that is gone.
			Options: &openapi3filter.Options{IncludeResponseStatus: answer.Code != http.StatusNotFound},
		})
		assert.NoError(r.t, errors.Join(requestErr, answerErr), fmt.Sprint(req.Method, " ", req.URL))

		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
}

func TestRequestsAndAnswersFitTheOpenAPIDescription(t *testing.T) {
	s := newScene(t, instaclustr.Behaviour{KeepTombstones: true})
	referee, handler := newReferee(t, s.service.URL)
	front := httptest.NewServer(handler)
	t.Cleanup(front.Close)
	// An extract of the description may have only the routes for mirrors and peerings.
	describesClusters := slices.ContainsFunc(slices.Collect(maps.Keys(referee.unused)), clusterReads.MatchString)
	s.Start("--instaclustr-url=" + front.URL)

	all := s.createOneOfEachKind()
	s.awaitOnlyRemote(all)
	for _, o := range changeable(all) {
		s.change(o)
	}
	s.awaitOnlyRemote(all)
	// A second of each kind meets a list that is not empty.
	for _, kind := range kinds {
		all = append(all, s.createSpecimen(kind, 1))
		s.AwaitReady(all[len(all)-1].Unstructured)
	}
	managed := s.createMirror(kafka.SourceCluster{ManagedCluster: []kafka.ManagedCluster{{SourceKafkaClusterID: anyUUID}}})
	s.AwaitReady(managed)
	s.account.SetState(all[0].status("id"), "FAILED", "the ranges overlap")
	s.deleteAll(all)
	for _, o := range all {
		s.AwaitGone(o.Unstructured)
	}
	if describesClusters {
		s.peerWithEachApplication("shop")
	}

	referee.mu.Lock()
	defer referee.mu.Unlock()
	assert.Empty(t, slices.Sorted(maps.Keys(referee.unused)), "these operations were not tried")
}
