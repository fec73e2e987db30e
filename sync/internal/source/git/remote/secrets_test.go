package remote

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// The fingerprint names a mirror on disk. If its form changed, an upgrade would fetch
// every repository again, and could restore none while its server is down.
func TestTheFingerprintKeepsItsForm(t *testing.T) {
	address, err := ParseURL("https://forge.example/a.git")
	require.NoError(t, err)
	r := &Remote{url: address, credentials: Credentials{
		Username: "a", Password: "b", BearerToken: "c", CA: "d", ClientCert: "e", ClientKey: "f", Identity: "g", KnownHosts: "h",
		Proxy: web.Proxy{Address: "i", Username: "j", Password: "k"},
	}}
	mac := hmac.New(sha256.New, []byte("salt"))
	mac.Write([]byte(`"https://forge.example/a.git" {"a" "b" "c" "d" "e" "f" "g" "h" {"i" "j" "k"} ""}`))
	assert.Equal(t, hex.EncodeToString(mac.Sum(nil)[:16]), r.Fingerprint([]byte("salt")))
}
