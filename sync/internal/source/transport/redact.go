package transport

import (
	"encoding/base64"
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// ErrDenied means that a server wants other credentials, or some.
var ErrDenied = errors.New("access denied")

// maxMessage cuts off the HTML pages that proxies send as errors.
const maxMessage = 512

var (
	// The local address differs for each connection, and would make a lasting failure look new.
	localAddress = regexp.MustCompile(`\S+:\d+->`)
	// A URL may have a token before its host, and in its query.
	userInfo = regexp.MustCompile(`://[^/\s"]*@`)
	query    = regexp.MustCompile(`(://[^\s"?]*)\?[^\s"]*`)
)

// BasicForms lists the forms in which a password reaches a server.
func BasicForms(username, password string) []string {
	if username == "" && password == "" {
		return nil
	}
	return []string{base64.StdEncoding.EncodeToString([]byte(username + ":" + password)), password, url.QueryEscape(password)}
}

// Redact returns err in words fit for a status or an event. A server may echo the request, so
// whatever it says could hold the secrets.
func Redact(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	message = strings.Join(strings.Fields(RedactURLs(localAddress.ReplaceAllString(message, ""))), " ")
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return &rewordedError{strings.ToValidUTF8(message, ""), err}
}

// RedactURLs removes the user and the query from each URL in a text.
func RedactURLs(text string) string {
	return query.ReplaceAllString(userInfo.ReplaceAllString(text, "://"), "$1")
}

type rewordedError struct {
	message string
	cause   error
}

func (e *rewordedError) Error() string { return e.message }
func (e *rewordedError) Unwrap() error { return e.cause }
