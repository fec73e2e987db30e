package forge

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// etagTransport asks GitHub for the list of pull requests only if it has changed.
// The answer that it has not is free of the rate limit.
type etagTransport struct {
	next  http.RoundTripper
	cache *Cache
}

type taggedPage struct {
	header http.Header
	body   []byte
}

// RoundTrip implements http.RoundTripper.
func (c etagTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || !strings.HasSuffix(request.URL.Path, "/pulls") {
		return c.next.RoundTrip(request)
	}
	stored, _ := c.cache.pages.Load(request.URL.String())
	page, known := stored.(taggedPage)
	if known {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", page.header.Get("ETag"))
	}
	response, err := c.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusNotModified:
		response.StatusCode, response.Header = http.StatusOK, page.header.Clone()
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		page.header = response.Header.Clone()
		if page.body, err = io.ReadAll(response.Body); err != nil {
			return nil, err
		}
		c.cache.pages.Store(request.URL.String(), page)
	default:
		return response, nil
	}
	response.Body = io.NopCloser(bytes.NewReader(page.body))
	return response, nil
}
