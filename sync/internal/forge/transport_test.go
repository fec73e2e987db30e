package forge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type noLimit struct{}

func (noLimit) Allow(string) error          { return nil }
func (noLimit) Observe(RateLimit) time.Time { return time.Now() }

func configFor(address string) Config {
	return Config{
		Address: address, Credential: Credential{Token: "s3cret"},
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute, RateLimiter: noLimit{}, Cache: &Cache{},
	}
}

// eachClient returns every forge's client for one server.
func eachClient(t *testing.T, root string, timeout time.Duration) map[string]Repository {
	t.Helper()
	clients := map[string]Repository{}
	for path, open := range map[string]func(Config) (Repository, error){
		"/github/shop": NewGitHub, "/gitlab/shop": NewGitLab, "/gitea/shop": NewGitea,
		"/bitbucket/shop": NewBitbucketCloud, "/scm/acme/shop": NewBitbucketServer, "/acme/_git/shop": NewAzureDevOps,
	} {
		config := configFor(root + path)
		config.Timeout = timeout
		var err error
		clients[path], err = open(config)
		require.NoError(t, err)
	}
	return clients
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhatIsNotTheAPINeverPassesForIt(t *testing.T) {
	var elsewhere atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) })
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"a sign-in page": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") }, errUnexpectedResponse.text},
		"nothing":        {func(http.ResponseWriter, *http.Request) {}, errUnexpectedResponse.text},
		"a hang-up":      {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "the connection failed"},
		"half an answer": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "[]")
		}, "the connection failed"},
		"a move to another server": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other, http.StatusMovedPermanently)
		}, "the forge redirects elsewhere (the address is out of date, or the token is not valid)"},
		"another server": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
		}, "the forge redirects elsewhere (the address is out of date, or the token is not valid)"},
	} {
		for path, client := range eachClient(t, serve(t, c.handler), time.Minute) {
			_, err := client.Statuses(t.Context(), "abc")
			assert.EqualError(t, err, "listing statuses: "+c.want, "%s, %s", name, path)
			assert.EqualError(t, client.Post(t.Context(), "abc", Status{State: Success}), "posting a status: "+c.want, "%s, %s", name, path)
		}
	}
	assert.Zero(t, elsewhere.Load())
}

func TestSilenceEndsWithTheTimeout(t *testing.T) {
	root := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for path, client := range eachClient(t, root, 20*time.Millisecond) {
		_, err := client.Statuses(t.Context(), "abc")
		assert.EqualError(t, err, "listing statuses: no answer came in time", path)
	}
}

func TestAPostIsRepeatedAtAPermanentRedirectAndNeverTurnedIntoAGet(t *testing.T) {
	for code, follows := range map[int]bool{http.StatusMovedPermanently: true, http.StatusTemporaryRedirect: true, http.StatusFound: false} {
		arrived := make(chan string, 1)
		root := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/new" {
				http.Redirect(w, r, "/new", code)
				return
			}
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			arrived <- r.Method + " " + string(body)
			fmt.Fprint(w, "{}")
		})
		for path, client := range eachClient(t, root, time.Minute) {
			err := client.Post(t.Context(), "abc", Status{State: Success, Description: "applied"})
			if !follows {
				require.ErrorContains(t, err, "redirects", path)
				require.Empty(t, arrived, path)
				continue
			}
			require.NoError(t, err, path)
			assert.Regexp(t, "^POST .*applied", <-arrived, path)
		}
	}
}

func TestPagesThatGoInCirclesAreAnError(t *testing.T) {
	items, err := allPages(1, func(int) ([]int, int, error) { return []int{1}, 2, nil })
	assert.ErrorContains(t, err, "do not end")
	assert.Empty(t, items)
}

func TestGiteaIsSentNothingButASCII(t *testing.T) {
	bodies := make(chan []byte, 1)
	client, err := NewGitea(configFor(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		bodies <- body
		fmt.Fprint(w, "{}")
	}) + "/acme/shop"))
	require.NoError(t, err)
	require.NoError(t, client.Post(t.Context(), "abc", Status{State: Success, Description: `\ü→🚀`}))
	assert.Contains(t, string(<-bodies), `"\\\u00fc\u2192\ud83d\ude80"`)
}
