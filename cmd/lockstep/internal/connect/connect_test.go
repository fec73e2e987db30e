package connect

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAddressGivesANameAndOnlyItsOwnHostsToken(t *testing.T) {
	t.Setenv(TokenVariable, "")
	t.Setenv("GITHUB_TOKEN", "for-github")
	for text, want := range map[string][3]string{
		"https://GitHub.com/acme/My_Fleet.git":       {"https://GitHub.com/acme/My_Fleet.git", "my-fleet", "for-github"},
		"https://github.com.example.com/acme/fleet/": {"https://github.com.example.com/acme/fleet", "fleet", ""},
		"http://github.com/acme/fleet":               {"http://github.com/acme/fleet", "fleet", ""},
		"https://acme@dev.azure.com/acme/p/_git/r":   {"https://dev.azure.com/acme/p/_git/r", "r", ""},
	} {
		address, err := ParseURL(text)
		require.NoError(t, err)
		assert.Equal(t, want, [3]string{address.String(), NameOf(address), TokenFor(address)})
	}
	for _, text := range []string{"git@github.com:acme/hunter2", "https://me:hunter2@github.com/acme/fleet", "https://github.com/a/b?token=hunter2"} {
		_, err := ParseURL(text)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAForgeIsKnownByTheRouteThatOnlyItServes(t *testing.T) {
	for route, want := range map[string]string{"/api/v4/version": "gitlab", "/api/v3/meta": "github", "/": ""} {
		mux := http.NewServeMux()
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
		})
		server := httptest.NewServer(mux)
		address, err := ParseURL(server.URL + "/acme/fleet")
		require.NoError(t, err)
		got, err := Recognise(t.Context(), address)
		server.Close()
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil)
	}
}

func TestBitbucketsTokensAreGivenAsGitAndTheAPITakeThem(t *testing.T) {
	for given, want := range map[[3]string]string{
		{"bitbucket", "", "ATCTT1"}:                "password=ATCTT1 token=ATCTT1 username=x-token-auth",
		{"bitbucket", "", "me@example.com:ATATT1"}: "password=ATATT1 token=me@example.com:ATATT1 username=x-bitbucket-api-token-auth",
		{"bitbucket", "me@example.com", "ATATT1"}:  "password=ATATT1 token=me@example.com:ATATT1 username=x-bitbucket-api-token-auth",
		{"bitbucket", "", "ATATT1"}:                "password=ATATT1 token=ATATT1 username=x-bitbucket-api-token-auth",
		{"bitbucketserver", "", "BBDC-1"}:          "bearerToken=BBDC-1 token=BBDC-1",
		{"bitbucketserver", "me", "BBDC-1"}:        "password=BBDC-1 token=BBDC-1 username=me",
	} {
		var got []string
		for key, value := range (Options{URL: &url.URL{}, Forge: given[0], Username: given[1], Token: given[2]}).Objects().Secret.Data {
			got = append(got, key+"="+string(value))
		}
		assert.ElementsMatch(t, strings.Fields(want), got, given)
	}
}
