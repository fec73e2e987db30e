package rig

import "github.com/lockstep-gitops/lockstep/test/internal/gitea"

// Gitea returns the repository with its pull requests, comments and collaborators.
func (p *Repo) Gitea() *gitea.Repo { return p.repo }
