package forge

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"unicode/utf16"
	"unicode/utf8"
)

// asciiOnly sends JSON with all other characters as escapes. Gitea 1.25 garbles a
// character whose bytes arrive in two reads, and what it stored would then differ
// from what is due.
type asciiOnly struct{ next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (a asciiOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.ContentLength <= 0 {
		return a.next.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	request.Body.Close()
	if err != nil {
		return nil, err
	}
	var escaped []byte
	for _, unit := range utf16.Encode(bytes.Runes(body)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(escaped)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(escaped)), int64(len(escaped))
	return a.next.RoundTrip(request)
}
