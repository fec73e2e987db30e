package connect

import (
	"net/http"
	"net/http/httptest"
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
