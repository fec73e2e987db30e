package remote

import (
	"net/url"
	"regexp"
	"strings"
)

var scpLike = regexp.MustCompile(`^([^@/:]+@[^@/:]+):/?(.*)$`)

// Submodule returns the repository at an address from this one's .gitmodules. Whoever
// can push chooses that address, so a password or token goes to the same server only.
func (r *Remote) Submodule(address string) (*Remote, error) {
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		resolved := *r.url.address.JoinPath(address)
		resolved.User = r.url.user
		address = resolved.String()
	}
	u, err := ParseURL(scpLike.ReplaceAllString(address, "ssh://$1/$2"))
	if err != nil {
		return nil, err
	}
	c := r.credentials
	if home := r.url.address; !sameServer(home, u.address) && (home.Scheme != "ssh" || u.address.Scheme != "ssh") {
		c = Credentials{CA: c.CA, Proxy: c.Proxy}
	}
	return New(u, c)
}

func sameServer(a, b url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }
