package forge

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// location is a repository's clone or browser URL, without credentials or ".git".
type location struct {
	scheme, host string
	segments     []string
}

// malformed does not quote the address, as that can come from a Secret.
func malformed(example string) error {
	return errors.New("the address must be the repository's URL, such as " + example)
}

// scpLike matches the short form of an SSH address, git@host:owner/name.git.
var scpLike = regexp.MustCompile(`^[^@/:]+@([^@/:]+):/?(.*)$`)

// locate parses an address. The result has no segments if it is malformed.
func locate(address string) location {
	u, err := url.Parse(scpLike.ReplaceAllString(address, "ssh://$1/$2"))
	if err != nil {
		return location{}
	}
	switch u.Scheme {
	case "http", "https":
	case "ssh":
		u.Scheme, u.Host = "https", strings.TrimSuffix(u.Host, ":"+u.Port())
	default:
		return location{}
	}
	segments := strings.Split(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	if u.Hostname() == "" || slices.ContainsFunc(segments, func(segment string) bool { return segment == "" || segment == "." || segment == ".." }) {
		return location{}
	}
	return location{u.Scheme, strings.ToLower(u.Host), segments}
}

// url returns the URL of a path on the same host.
func (l location) url(segments ...string) string {
	return (&url.URL{Scheme: l.scheme, Host: l.host, Path: strings.Join(segments, "/")}).String()
}

// Host returns the host and port of the forge that an address is on, or "".
func Host(address string) string { return locate(address).host }

// splitAddress returns the forge's base URL, which may have a path of its own,
// the owner and the repository.
func splitAddress(address string) (base, owner, name string, err error) {
	at := locate(address)
	n := len(at.segments)
	if n < 2 {
		return "", "", "", malformed("https://git.example.com/owner/name")
	}
	return at.url(at.segments[:n-2]...), at.segments[n-2], at.segments[n-1], nil
}

// Owner returns the user or organisation in an address of the form host/owner/name, or "".
func Owner(address string) string {
	_, owner, _, _ := splitAddress(address)
	return owner
}
