// Package download has the rules for a jar at a URL, and fetches one.
//
// A URL may hold credentials in its user, its path or its query. So no error of this
// package quotes more of one than its host, nor anything that a server has said.
package download

import (
	"errors"
	"net/url"
	"time"
)

// The limits of one download, whether a pod or Lockstep makes it.
const (
	MaxSize = 256 << 20
	Timeout = 5 * time.Minute
)

// ParseURL accepts only HTTP and HTTPS.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("it is not a well-formed http or https URL")
	}
	return parsed, nil
}
