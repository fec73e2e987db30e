package download

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyPublicAndPrivateAddressesMayBeCalled(t *testing.T) {
	for address, want := range map[string]bool{
		"192.0.2.1": true, "10.1.2.3": true, "fd12::1": true,
		"127.0.0.2": false, "::1": false, "::ffff:127.0.0.1": false, "0.0.0.0": false, "::": false,
		"169.254.0.1": false, "::ffff:169.254.0.1": false, "fe80::1%eth0": false, "224.0.0.1": false,
	} {
		assert.Equal(t, want, Fetcher{}.mayCall(netip.MustParseAddr(address)), address)
	}
	for _, address := range metadataServices {
		assert.False(t, Fetcher{AllowLoopback: true}.mayCall(address), address)
	}
}

func TestFetchKeepsToItsLimitsAndQuotesNothing(t *testing.T) {
	const secret, limit = "zqxj", 1 << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/jar", http.StatusFound)
		case "/jar":
			_, _ = w.Write([]byte("jar" + r.Referer()))
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/garbled":
			w.Header().Set("Location", "http://"+secret+"%zz")
			w.WriteHeader(http.StatusFound)
		case "/announced":
			w.Header().Set("Content-Length", "2000000")
		case "/endless":
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		default:
			http.Error(w, secret, http.StatusForbidden)
		}
	}))
	defer server.Close()
	fetch := func(fetcher Fetcher, base, path string) (string, error) {
		from, err := ParseURL(strings.Replace(base, "://", "://"+secret+":"+secret+"@", 1) + path + "?token=" + secret)
		require.NoError(t, err)
		var out bytes.Buffer
		err = fetcher.Fetch(t.Context(), from, &out)
		return out.String(), err
	}
	local := Fetcher{MaxSize: limit, AllowLoopback: true}

	content, err := fetch(local, server.URL, "/moved")
	require.NoError(t, err)
	assert.Equal(t, "jar", content)
	for path, want := range map[string]string{
		"/loop": "it redirects more than 10 times", "/garbled": "the answer broke off, or was not HTTP", "/private": "the server answered 403 Forbidden",
		"/announced": "the file is larger than 1 MiB", "/endless": "the file is larger than 1 MiB",
	} {
		_, err := fetch(local, server.URL, path)
		assert.EqualError(t, err, "downloading from 127.0.0.1: "+want, path)
	}
	for _, base := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		_, err := fetch(Fetcher{MaxSize: limit}, base, "/jar")
		assert.ErrorIs(t, err, errForbiddenAddress, base)
	}
	for _, text := range []string{"file:///" + secret, "https://a:" + secret + "@b:port/", secret, "http:///a"} {
		_, err := ParseURL(text)
		assert.EqualError(t, err, "it is not a well-formed http or https URL")
	}
}
