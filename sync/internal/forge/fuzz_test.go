package forge

import (
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// FuzzAddress checks that the parts of an address name the same repository again, on
// the same host and without credentials.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"https://me:hunter2@Git.invalid:3000/sub/a/b.git/", "ssh://git@[::1]:22/a/b", "http://git.invalid/a%2Fb/c?d#e", "https://git.invalid/../b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		base, owner, name, err := splitAddress(address)
		if err != nil {
			return
		}
		api, err := url.Parse(base)
		require.NoError(t, err)
		require.Nil(t, api.User)
		require.Equal(t, Host(address), api.Host)
		require.Equal(t, locate(address), locate(base+"/"+url.PathEscape(owner)+"/"+url.PathEscape(name)+".git"))
		for _, segment := range []string{owner, name} {
			require.NotContains(t, []string{"", ".", ".."}, segment, "it would lead elsewhere in the API")
		}
	})
}

// FuzzFit checks that a status fits, and stays as it is when fitted again. Otherwise
// what the forge has would never equal what is wanted.
func FuzzFit(f *testing.F) {
	f.Add("lockstep/"+strings.Repeat("é", 40), "line\none 😀 \xff"+strings.Repeat(" x", 20), "https://git.invalid/a")
	l := limits{context: 20, description: 20, url: 30, basicPlane: true}
	f.Fuzz(func(t *testing.T, context, description, link string) {
		fitted := l.fit(Status{Context: context, Description: description, URL: link})
		require.Equal(t, fitted, l.fit(fitted))
		for text, most := range map[*string]int{&fitted.Context: l.context, &fitted.Description: l.description, &fitted.URL: l.url} {
			require.True(t, utf8.ValidString(*text))
			require.LessOrEqual(t, utf8.RuneCountInString(*text), most)
		}
	})
}
