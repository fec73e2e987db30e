package gitea

import (
	"syscall"

	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// Access is what another process needs to use a running Gitea.
type Access struct {
	URL, User, Password, Token string
	Home, Program              string
	// Owner is the user that Gitea runs as, or nil for the current one.
	Owner *syscall.Credential
}

// Access returns the argument for [Join].
func (s *Server) Access() Access {
	return Access{
		URL: s.URL, User: s.User, Password: s.Password, Token: s.Token,
		Home: s.home.Path, Program: s.home.program, Owner: s.home.owner,
	}
}

// Join returns a Gitea that another process runs. Only that process may stop it.
func Join(access Access) *Server {
	return &Server{
		URL: access.URL, User: access.User, Password: access.Password, Token: access.Token,
		home: &home{Dir: &scratch.Dir{Path: access.Home}, program: access.Program, owner: access.Owner},
	}
}
