package remote

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Fingerprint is equal for two remotes only if their URLs and credentials are.
// The salt keeps a reader of the result from testing guesses at a password.
func (r *Remote) Fingerprint(salt []byte) string {
	lasting := r.credentials
	if lasting.Issuer != "" {
		lasting.Password, lasting.BearerToken = "", ""
		if lasting.Username != AppUsername {
			lasting.Username = "" // That of CodeCommit holds a session's token.
		}
	}
	mac := hmac.New(sha256.New, salt)
	mac.Write(fmt.Appendf(nil, "%q %q", r.url, lasting))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// maxMessage cuts off the HTML pages that proxies send as errors.
const maxMessage = 512

// localAddress differs for each connection, and would make a lasting failure
// look new at every attempt.
var localAddress = regexp.MustCompile(`\S+:\d+->`)

// redact returns err in words fit for a status or an event. A server may
// echo the request, so whatever it says could hold the credentials.
func (r *Remote) redact(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, secret := range r.credentials.secrets() {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	message = localAddress.ReplaceAllString(message, "")
	message = strings.TrimSuffix(strings.Join(strings.Fields(message), " "), ":")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return &rewordedError{message: strings.ToValidUTF8(message, ""), cause: err}
}

// secrets lists the forms in which the credentials reach a server.
func (c Credentials) secrets() []string {
	secrets := []string{c.BearerToken, c.Proxy.Password}
	if c.Identity != "" || c.Username == "" {
		return secrets
	}
	password := c.Password
	if password == "" || password == "x-oauth-basic" {
		password = c.Username // Forges accept a token in place of the name.
	}
	basic := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
	return append(secrets, basic, password, url.QueryEscape(password))
}

type rewordedError struct {
	message string
	cause   error
}

func (e *rewordedError) Error() string { return e.message }
func (e *rewordedError) Unwrap() error { return e.cause }
