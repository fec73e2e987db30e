package main

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

// stayOpen tells how to reach the stage, and returns when ctx ends.
func stayOpen(ctx context.Context, s *stage) error {
	forge := s.repo.Server
	gitURL, err := url.Parse(s.repo.URL)
	if err != nil {
		return err
	}
	gitURL.User = url.UserPassword(forge.User, forge.Token)

	s.heading("The sandbox is yours")
	s.say(fmt.Sprintf(`Kubeconfig  %s
Git URL     %s
Forge       %s/commits/branch/%s
Sign in     as %s with the password %s
Log         %s

In another terminal:`, s.cluster.Admin.Kubeconfig, gitURL, s.repo.URL, gitea.Branch, forge.User, forge.Password, s.logPath()))
	if s.shell != "" {
		s.detail(s.shell + "    # The addresses above exist only in there.")
	}
	s.detail(fmt.Sprintf(`export KUBECONFIG=%s PATH=%s:"$PATH"
git clone %s && cd %s
%s && git push
kubectl -n flux-system get reports --watch`,
		shellQuote(s.cluster.Admin.Kubeconfig), shellQuote(filepath.Dir(s.binary)+":"+s.toolsDir()), gitURL, s.repo.Name, s.show.suggestion))
	s.heading("Ctrl-C stops it all, and deletes the cluster and the forge.")

	exited := make(chan error, 1)
	go func() { exited <- s.lockstep.Wait() }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-exited:
		// Ctrl-C reaches Lockstep too, which then ends cleanly, maybe before ctx.
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("lockstep ended: %w\n\nIts log:\n%s", err, s.lockstep.Log())
		}
		return nil
	}
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
