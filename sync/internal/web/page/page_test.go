package page

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

const markup = `<script>alert("x")</script>`

func serve(t *testing.T, state v1alpha1.State) (get func(path, host string) (int, string)) {
	t.Helper()
	scheme, named := runtime.NewScheme(), metav1.ObjectMeta{Namespace: "ns", Name: "repo"}
	require.NoError(t, errors.Join(v1alpha1.AddToScheme(scheme), kustomizev1.AddToScheme(scheme)))
	verdict := v1alpha1.Verdict{Commit: "abc", State: state, Description: markup}
	report := &v1alpha1.Report{ObjectMeta: named, Status: v1alpha1.ReportStatus{Commits: []v1alpha1.CommitVerdict{{
		Verdict: verdict, Outcomes: []v1alpha1.Outcome{{App: markup, State: state, Cause: markup, Change: markup, Objects: []string{markup, markup}}},
	}}}}
	preview := &v1alpha1.Preview{ObjectMeta: named, Status: v1alpha1.PreviewStatus{PullRequests: []v1alpha1.PullRequest{{
		Plan: &verdict, Error: markup, Environment: &v1alpha1.Environment{URL: "javascript:alert(1)", Message: markup},
	}}}}
	p := &Page{
		Cache:       fake.NewClientBuilder().WithScheme(scheme).WithObjects(report, preview).Build(),
		ClusterName: func(context.Context) (string, error) { return markup, nil }, PublicURL: "https://lockstep.example.com/prod/",
	}
	server := httptest.NewServer(p.Handler())
	t.Cleanup(server.Close)
	return func(path, host string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, http.NoBody)
		require.NoError(t, err)
		request.Host = host
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}
}

func TestAllTextIsEscapedAndOnlyWhatIsPendingRefreshes(t *testing.T) {
	for _, state := range []v1alpha1.State{v1alpha1.Pending, v1alpha1.Failure} {
		get := serve(t, state)
		for _, path := range []string{"/", "/commits/ns/repo/abc", "/?still"} {
			code, body := get(path, "")
			assert.Equal(t, http.StatusOK, code, body)
			assert.Contains(t, body, "&lt;script&gt;")
			assert.NotRegexp(t, "<script|javascript:", body)
			assert.Equal(t, state == v1alpha1.Pending && path != "/?still", strings.Contains(body, `http-equiv="refresh"`), path)
		}
	}
}

func TestOnlyKnownCommitsAndNamesAreServed(t *testing.T) {
	get := serve(t, v1alpha1.Success)
	for request, want := range map[[2]string]int{
		{"/commits/ns/repo/def", ""}: http.StatusNotFound, {"/commits/ns/none/abc", ""}: http.StatusNotFound, {"/frame.html", ""}: http.StatusNotFound,
		{"/style.css", "localhost:1"}: http.StatusOK, {"/", "lockstep.example.com"}: http.StatusOK, {"/", "rebound.example.com"}: http.StatusMisdirectedRequest,
	} {
		code, _ := get(request[0], request[1])
		assert.Equal(t, want, code, request)
	}
}

func TestAnAppIsToTheRightOfWhatItWaitsFor(t *testing.T) {
	row := func(name string, waits ...string) outcomeRow {
		return outcomeRow{v1alpha1.Outcome{App: name}, healthy, waits}
	}
	columns := map[string]int{}
	g := layOut([]outcomeRow{row("app", "base", "db"), row("db", "base"), row("loop", "loop")})
	for _, b := range g.Boxes {
		columns[b.Name] = b.X / (boxWidth + gapX)
	}
	assert.Equal(t, map[string]int{"base": 0, "db": 1, "app": 2, "loop": 1}, columns)
	assert.Len(t, g.Edges, 4)
}
