package remote

import (
	"net/url"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/stretchr/testify/require"
)

// FuzzURL checks that a URL prints without its user, and as the same repository.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"https://me:hunter2@git.invalid:8443/a/b.git", "ssh://git@[::1]/~a/b%20c", "http://me:hun/ter2@git.invalid/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := ParseURL(raw)
		if err != nil {
			require.ErrorIs(t, err, ErrInvalidURL)
			return
		}
		printed, err := url.Parse(u.String())
		require.NoError(t, err)
		require.Nil(t, printed.User)
		require.Equal(t, []string{u.Host(), u.address.Path}, []string{printed.Host, printed.Path})
	})
}

// FuzzSubmodule checks that no address takes a token to another server. Nothing connects.
func FuzzSubmodule(f *testing.F) {
	for _, seed := range []string{"../b.git", "../../../..//other.invalid/b", "https://git.invalid@other.invalid/b", "git@git.invalid:a/b", "http://GIT.invalid/b"} {
		f.Add(seed)
	}
	home, err := ParseURL("https://me:hunter2@git.invalid/team/a.git")
	require.NoError(f, err)
	parent, err := New(home, Credentials{})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, address string) {
		module, err := parent.Submodule(address)
		if err != nil || strings.Contains(address, "hunter2") || module.credentials.Password != "hunter2" {
			return
		}
		require.Equal(t, "https://git.invalid", module.url.address.Scheme+"://"+strings.ToLower(module.url.Host()))
	})
}

// FuzzRef checks that a ref selects only what the server has, and that FollowedBranch
// and FollowsTag say which.
func FuzzRef(f *testing.F) {
	f.Add("", "", "", "main")
	f.Add("refs/tags/v1.0.0^{}", "", "", "")
	f.Add("refs/heads/main", "v1.0.0", "", "")
	f.Add("", "", ">=1.0 <2", "main")
	branch, tag := plumbing.Hash{1}, plumbing.Hash{2}
	s := &Session{refs: &packp.AdvRefs{
		References: map[string]plumbing.Hash{"refs/heads/main": branch, "refs/tags/v1.0.0": {3}},
		Peeled:     map[string]plumbing.Hash{"refs/tags/v1.0.0": tag},
	}}
	f.Add("refs/heads/main^{}", "", "", "")
	f.Fuzz(func(t *testing.T, name, tagName, versions, branchName string) {
		ref := Ref{Name: name, Tag: tagName, SemVer: versions, Branch: branchName}
		targets, err := s.Resolve(ref)
		if err != nil {
			return
		}
		require.Len(t, targets, 1)
		require.Equal(t, ref.FollowsTag(), targets[0].Commit == tag)
		require.Equal(t, ref.FollowedBranch() == "main", targets[0].Commit == branch)
	})
}
