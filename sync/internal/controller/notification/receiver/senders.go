package receiver

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"net/http"
	"slices"
	"strings"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
)

// A sender is how one type of Receiver knows a genuine call.
type sender struct {
	// authenticate is nil if knowing the path is all the proof.
	authenticate func(header http.Header, body []byte, token string) bool
	// eventHeader is empty if spec.events does not apply.
	eventHeader string
	// sendsJSON is set if any other body is refused.
	sendsJSON bool
}

var senders = map[string]sender{
	receiverv1.GenericReceiver:     {},
	receiverv1.GenericHMACReceiver: {authenticate: signedIn("X-Signature")},
	receiverv1.GitHubReceiver:      {authenticate: signedIn("X-Hub-Signature-256", "X-Hub-Signature"), eventHeader: "X-GitHub-Event"},
	receiverv1.BitbucketReceiver:   {authenticate: signedIn("X-Hub-Signature-256", "X-Hub-Signature"), eventHeader: "X-Event-Key"},
	receiverv1.GitLabReceiver:      {authenticate: tokenIn("X-Gitlab-Token"), eventHeader: "X-Gitlab-Event"},
	receiverv1.HarborReceiver:      {authenticate: tokenIn("Authorization")},
	receiverv1.NexusReceiver:       {authenticate: signedByNexus, sendsJSON: true},
	receiverv1.DockerHubReceiver:   {sendsJSON: true},
	receiverv1.QuayReceiver:        {sendsJSON: true},
	receiverv1.ACRReceiver:         {sendsJSON: true},
}

// Unsupported returns the field of a Receiver that Lockstep does not implement, or "".
func Unsupported(receiver *receiverv1.Receiver) string {
	if _, known := senders[receiver.Spec.Type]; !known {
		return "spec.type " + receiver.Spec.Type
	}
	return ""
}

// check returns why a call is refused, or nil.
func (s sender) check(header http.Header, body []byte, token string) error {
	switch {
	case s.authenticate != nil && !s.authenticate(header, body, token):
		return errors.New("the signature or token is wrong")
	case s.sendsJSON && !json.Valid(body):
		return errors.New("the body is no JSON")
	default:
		return nil
	}
}

// isListed reports whether a call's event is one of spec.events, where that applies.
func (s sender) isListed(header http.Header, events []string) bool {
	isSent := func(event string) bool { return strings.EqualFold(event, header.Get(s.eventHeader)) }
	return s.eventHeader == "" || len(events) == 0 || slices.ContainsFunc(events, isSent)
}

var hashes = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// signedIn checks the first of the headers that is there, which reads <hash>=<hex>.
func signedIn(names ...string) func(http.Header, []byte, string) bool {
	return func(header http.Header, body []byte, token string) bool {
		var signature string
		for _, name := range names {
			signature = cmp.Or(signature, header.Get(name))
		}
		algorithm, sum, _ := strings.Cut(signature, "=")
		return hashes[algorithm] != nil && isMAC(sum, hashes[algorithm], body, token)
	}
}

func signedByNexus(header http.Header, body []byte, token string) bool {
	return isMAC(header.Get("X-Nexus-Webhook-Signature"), sha1.New, body, token)
}

func isMAC(sum string, algorithm func() hash.Hash, body []byte, token string) bool {
	mac := hmac.New(algorithm, []byte(token))
	mac.Write(body)
	given, err := hex.DecodeString(sum)
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}

func tokenIn(name string) func(http.Header, []byte, string) bool {
	return func(header http.Header, _ []byte, token string) bool {
		return subtle.ConstantTimeCompare([]byte(header.Get(name)), []byte(token)) == 1
	}
}
