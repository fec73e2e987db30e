package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, handler http.HandlerFunc) (*Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	service, err := NewService(server.URL + "/")
	require.NoError(t, err)
	return service.As(Credentials{Username: "alice", APIKey: "hunter2"}), server
}

func TestFailedAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		status   int
		body     string
		want     string
		noEffect bool
	}{
		"v2 error":           {400, `{"errors":[{"message":"a"},{"message":"b"}]}`, "400 Bad Request: a; b", true},
		"v1 error":           {429, `{"status":429,"message":"slow down"}`, "429 Too Many Requests: slow down", true},
		"echoed credentials": {401, `{"message":"alice hunter2 YWxpY2U6aHVudGVyMg=="}`, "401 Unauthorized: *** *** ***", true},
		"a proxy's page":     {502, `<html>request 8f3a</html>`, "502 Bad Gateway", false},
		"a proxy's timeout":  {408, ``, "408 Request Timeout", false},
		"a redirect":         {303, ``, "303 See Other", false},
		"success without id": {202, `{}`, errMalformed.Error(), false},
		"success cut short":  {202, `{"id":"`, errMalformed.Error(), false},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(tc.status)
				_, _ = fmt.Fprint(w, tc.body)
			})

			_, err := client.CreatePeering(t.Context(), GCP, PeeringRequest{})

			require.Error(t, err)
			assert.Regexp(t, `^creating the peering: .*\Q`+tc.want+`\E$`, err.Error())
			assert.Equal(t, tc.noEffect, HadNoEffect(err))
		})
	}
}

func TestACensorSeesASecretThatContainsTheUserName(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprint(w, `{"message":"alice gave alice4711"}`)
	})

	_, err := client.WithRedaction(strings.NewReplacer("alice4711", "***").Replace).CreateMirror(t.Context(), MirrorRequest{})

	assert.EqualError(t, err, "creating the mirror: Instaclustr answered 400 Bad Request: *** gave ***")
}

func TestOnlyARequestThatNeverLeftHadNoEffect(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	client, server := serve(t, func(http.ResponseWriter, *http.Request) {
		giveUp()
		panic(http.ErrAbortHandler)
	})
	_, err := client.CreatePeering(ctx, GCP, PeeringRequest{})
	require.Error(t, err)
	assert.False(t, HadNoEffect(err))

	server.Close()
	_, err = client.CreatePeering(t.Context(), GCP, PeeringRequest{})
	require.Error(t, err)
	assert.True(t, HadNoEffect(err))
	assert.NotContains(t, err.Error(), server.Listener.Addr().String())
}

func TestAListMustBeAnArray(t *testing.T) {
	client, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"errors":[]}`) })

	_, err := client.ListPeerings(t.Context(), GCP)

	assert.ErrorIs(t, err, errMalformed)
}

func TestTheAddressIsASchemeAndAHost(t *testing.T) {
	for _, address := range []string{
		"", "example.test", "ftp://example.test", "https://", "https://example.test/v2",
		"https://example.test?a=b", "https://alice:hunter2@example.test", "https://alice:hunter2@example.test:x",
	} {
		_, err := NewService(address)
		require.Error(t, err, address)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFingerprint(t *testing.T) {
	request := func(cdcID, project, network string, subnets ...string) string {
		return PeeringRequest{CDCID: cdcID, PeerProjectID: project, PeerVPCNetworkName: network, PeerSubnets: subnets}.Fingerprint()
	}
	base := request("ab", "shop", "main", "10.1.0.0/16", "10.2.0.0/16")

	assert.Equal(t, "74d1b68b04870f71f14c5c27e5b89c8f", base, "stored intents depend on this value")
	assert.Equal(t, base, request("AB", "shop", "main", "10.2.0.0/16", "10.1.0.0/16", "10.2.0.0/16"))
	assert.NotEqual(t, base, request("cd", "shop", "main", "10.1.0.0/16", "10.2.0.0/16"))
	assert.NotEqual(t, base, request("ab", "bank", "main", "10.1.0.0/16", "10.2.0.0/16"))
	assert.NotEqual(t, base, request("ab", "shop", "side", "10.1.0.0/16", "10.2.0.0/16"))
	assert.NotEqual(t, base, request("ab", "shop", "main", "10.1.0.0/16"))
}
