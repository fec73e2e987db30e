// Package forge reads and writes commit statuses, with one file a forge.
package forge

import (
	"context"
	"errors"
	"net/url"
	"strings"
)

// State is a commit status's verdict, in the words that most forges use.
type State string

// The states that Lockstep posts.
const (
	Success State = "success"
	Failure State = "failure"
)

// Status is what stands under one context of a commit.
type Status struct {
	Context     string
	State       State
	Description string
}

// Repository is one repository on a forge.
type Repository interface {
	// Statuses returns the newest status of each context of a commit.
	Statuses(ctx context.Context, commit string) (map[string]Status, error)
	// Post sets a status, cut to the forge's limits.
	Post(ctx context.Context, commit string, status Status) error
}

// splitAddress splits a clone or browser URL into the forge's base URL, which may
// have a path of its own, the owner and the repository. Its error does not quote
// the address, as that can come from a Secret.
func splitAddress(address string) (base, owner, name string, err error) {
	malformed := errors.New("the address must be the repository's URL, such as https://git.example.com/owner/name")
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return "", "", "", malformed
	}
	switch u.Scheme {
	case "http", "https":
	case "ssh":
		u.Scheme, u.Host = "https", strings.TrimSuffix(u.Host, ":"+u.Port())
	default:
		return "", "", "", malformed
	}
	segments := strings.Split(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	n := len(segments)
	if n < 2 || segments[n-1] == "" || segments[n-2] == "" {
		return "", "", "", malformed
	}
	root := url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Join(segments[:n-2], "/")}
	return root.String(), segments[n-2], segments[n-1], nil
}
