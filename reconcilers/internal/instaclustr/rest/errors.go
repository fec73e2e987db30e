package rest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

var errMalformed = errors.New("the answer is not what Instaclustr's API describes")

// StatusCode returns the HTTP status that err stands for, or 0.
func StatusCode(err error) int {
	status, _ := errors.AsType[statusError](err)
	return status.code
}

// HadNoEffect reports whether a failed request was certainly not carried out:
// it was refused, or never left. After a timeout or a 5xx nobody knows.
func HadNoEffect(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "dial" || op.Op == "proxyconnect"
	}
	code := StatusCode(err)
	return errors.Is(err, errNotSent) || code/100 == 4 && code != http.StatusRequestTimeout
}

// statusError is an answer other than 2xx.
type statusError struct {
	code   int
	detail string
}

func (e statusError) Error() string {
	summary := strings.TrimSpace(fmt.Sprintf("Instaclustr answered %d %s", e.code, http.StatusText(e.code)))
	if e.detail == "" {
		return summary
	}
	return summary + ": " + e.detail
}

// transportError is a request without a complete answer.
type transportError struct{ cause error }

func (e transportError) Unwrap() error { return e.cause }

// Error leaves out port numbers, which would change a condition on each retry.
func (e transportError) Error() string {
	cause := e.cause
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	} else if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	return "no answer from Instaclustr: " + cause.Error()
}

// explanation takes the messages from either form of error body. Anything else,
// such as a proxy's page, is dropped.
func explanation(body []byte) string {
	var parsed struct {
		Message string `json:"message"`
		Errors  []struct {
			Message string `json:"message"`
		} `json:"errors"`
	}
	if json.Unmarshal(body, &parsed) != nil {
		return ""
	}
	if len(parsed.Errors) == 0 {
		return parsed.Message
	}
	messages := make([]string, len(parsed.Errors))
	for i, e := range parsed.Errors {
		messages[i] = e.Message
	}
	return strings.Join(messages, "; ")
}

// redact removes the credentials from a text in which the service echoes them.
func (c Credentials) redact(text string) string {
	const mask = "***"
	header := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.APIKey))
	return strings.NewReplacer(header, mask, c.APIKey, mask, c.Username, mask).Replace(text)
}
