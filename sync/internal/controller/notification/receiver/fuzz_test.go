package receiver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"testing"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	"github.com/stretchr/testify/require"
)

// FuzzSignature checks that a call passes with its own proof, and with no other.
func FuzzSignature(f *testing.F) {
	f.Add([]byte("{}"), "sha256=00")
	f.Add([]byte(`{"ref": "main"}`), "sha1=")
	const token = "a token that no fuzzer would guess"
	headers := func(proof string) http.Header {
		header := http.Header{}
		for _, name := range []string{"X-Signature", "X-Hub-Signature", "X-Gitlab-Token", "Authorization", "X-Nexus-Webhook-Signature"} {
			header.Set(name, proof)
		}
		return header
	}
	f.Fuzz(func(t *testing.T, body []byte, forged string) {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write(body)
		genuine := "sha256=" + hex.EncodeToString(mac.Sum(nil))
		for name, s := range senders {
			if s.authenticate != nil && forged != token {
				require.Error(t, s.check(headers(forged), body, token), name)
			}
		}
		github := senders[receiverv1.GitHubReceiver]
		require.NoError(t, github.check(headers(genuine), body, token))
		require.Error(t, github.check(headers(genuine[:len(forged)%len(genuine)]), body, token), "a part of the proof")
		if forged != "" {
			require.Error(t, github.check(headers(genuine), slices.Concat(body, []byte(forged)), token), "another body")
		}
	})
}
