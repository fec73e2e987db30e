package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	// patience bounds each wait. It is well below the Kustomizations' interval,
	// so no step passes thanks to that timer.
	patience     = 4 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// await is a task that lasts until check returns nil.
func (s *stage) await(ctx context.Context, title string, check func(context.Context) error) error {
	return s.task(title, func() error {
		var unmet error
		err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(attempt context.Context) (bool, error) {
			if s.lockstep.Exited() {
				return false, errors.New("lockstep has exited")
			}
			err := check(attempt)
			if attempt.Err() == nil {
				unmet = err
			}
			return err == nil, nil
		})
		if wait.Interrupted(err) {
			return fmt.Errorf("waited %s: %w", patience, errors.Join(unmet, ctx.Err()))
		}
		return err
	})
}

// awaitObject waits until the object, which it reads, exists and passes check.
func (s *stage) awaitObject(ctx context.Context, title string, object client.Object, check func() error) error {
	return s.await(ctx, title, func(ctx context.Context) error {
		if err := s.get(ctx, object); err != nil {
			return err
		}
		return check()
	})
}

func (s *stage) get(ctx context.Context, object client.Object) error {
	return s.client.Get(ctx, client.ObjectKeyFromObject(object), object)
}

func (s *stage) runKubectl(ctx context.Context, args ...string) (string, error) {
	return process.Output(s.commandAs(ctx, s.cluster.Admin, filepath.Join(s.toolsDir(), "kubectl"), args...))
}

// kubectl shows a command, whose arguments hold no spaces, and its output.
func (s *stage) kubectl(ctx context.Context, line string) error {
	s.command("kubectl " + line)
	output, err := s.runKubectl(ctx, strings.Fields(line)...)
	if err == nil && output != "" {
		s.detail(output)
	}
	return err
}

// An edit replaces the one occurrence of a text in a file of the repository.
type edit struct{ file, from, to string }

// apply changes the work tree, and returns the number of the changed line.
func (e edit) apply(repo *gitea.Repo) (int, error) {
	content, err := os.ReadFile(filepath.Join(repo.Dir, e.file))
	if err != nil {
		return 0, err
	}
	before, after, found := strings.Cut(string(content), e.from)
	if !found || strings.Contains(after, e.from) {
		return 0, fmt.Errorf("%s must hold %q exactly once", e.file, e.from)
	}
	return strings.Count(before, "\n") + 1, repo.Write(gitea.Files{e.file: before + e.to + after})
}

// change shows and applies an edit, and returns its place as file:line.
func (s *stage) change(e edit) (string, error) {
	line, err := e.apply(s.repo)
	if err != nil {
		return "", err
	}
	place := fmt.Sprintf("%s:%d", e.file, line)
	s.say(place)
	s.detail(s.paint(red, "- "+e.from))
	s.detail(s.paint(green, "+ "+e.to))
	return place, nil
}

// push commits the work tree, pushes it, and returns the commit.
func (s *stage) push(ctx context.Context, message string) (string, error) {
	s.command(fmt.Sprintf("git commit -am %q && git push", message))
	return s.repo.Push(ctx, message)
}

// connect pushes the show's example, points the cluster at it, and returns the commit.
func (s *stage) connect(ctx context.Context, message string, edits ...edit) (string, error) {
	s.say(fmt.Sprintf("This is examples/%s, with local addresses and a poll every second.", s.show.example))
	files, err := s.show.example.Files(ctx, s.repo.URL, image.MemberRepository)
	if err != nil {
		return "", err
	}
	if err := s.repo.Write(files); err != nil {
		return "", err
	}
	for _, e := range append(edits, edit{"cluster/source.yaml", "interval: 30s", "interval: 1s"}) {
		if _, err := e.apply(s.repo); err != nil {
			return "", err
		}
	}
	commit, err := s.push(ctx, message)
	if err != nil {
		return "", err
	}
	s.command("kubectl apply --server-side -k cluster    # once, after making the Secrets")
	for _, args := range s.show.example.Bootstrap(s.repo.Dir, s.repo.Server, s.account) {
		if _, err := s.runKubectl(ctx, args...); err != nil {
			return "", err
		}
	}
	return commit, nil
}
