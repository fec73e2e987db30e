package receiver

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachSenderIsHeldToItsProof(t *testing.T) {
	// Test case 2 of RFC 2202 and RFC 4231.
	const (
		token, body = "Jefe", "what do ya want for nothing?"
		sha1Sum     = "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79"
		sha256Sum   = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
	)
	for _, c := range []struct{ sender, header, value string }{
		{"github", "X-Hub-Signature-256", "sha256=" + sha256Sum},
		{"github", "X-Hub-Signature", "sha1=" + sha1Sum},
		{"bitbucket", "X-Hub-Signature", "sha256=" + sha256Sum},
		{"generic-hmac", "X-Signature", "sha256=" + sha256Sum},
		{"nexus", "X-Nexus-Webhook-Signature", sha1Sum},
		{"gitlab", "X-Gitlab-Token", token},
		{"harbor", "Authorization", token},
	} {
		proves, header := senders[c.sender].authenticate, http.Header{}
		assert.False(t, proves(header, []byte(body), token), "%s without a proof", c.sender)
		header.Set(c.header, c.value)
		assert.True(t, proves(header, []byte(body), token), c.sender)
		assert.False(t, proves(header, []byte(body), "another"), c.sender)
	}
}
