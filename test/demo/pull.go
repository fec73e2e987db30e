package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

const (
	topicBranch = "hats"
	// pullNumber is that of a repository's first pull request.
	pullNumber  = 1
	environment = "shop-pr-1"
)

func openPull(ctx context.Context, s *stage) error {
	if err := s.git(ctx, "switch", "-c", topicBranch); err != nil {
		return err
	}
	if _, err := s.change(edit{"apps/web/index.html", "is open", "sells hats"}); err != nil {
		return err
	}
	head, err := s.push(ctx, "Sell hats")
	if err != nil {
		return err
	}
	err = s.task("Open it on Gitea", func() error {
		_, err := s.repo.OpenPull(ctx, gitea.Pull{Head: topicBranch, Title: "Sell hats"})
		return err
	})
	if err != nil {
		return err
	}
	comment, err := s.awaitComment(ctx, "Lockstep comments with the plan, and with an environment", "is healthy", "**2 to change**")
	if err != nil {
		return err
	}
	s.detail(comment)
	if _, err := s.awaitVerdict(ctx, head, verdictContext+"/plan", gitea.Success); err != nil {
		return err
	}
	return s.kubectl(ctx, "-n "+environment+" get deployments,services")
}

func mergePull(ctx context.Context, s *stage) error {
	var commit string
	err := s.task("Merge it on Gitea", func() (err error) {
		commit, err = s.repo.MergePull(ctx, pullNumber)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := s.awaitStatuses(ctx, commit); err != nil {
		return err
	}
	if _, err := s.awaitComment(ctx, "The comment says that the environment is removed", "has been removed"); err != nil {
		return err
	}
	return s.task("Namespace "+environment+" is gone", func() error {
		if err := s.get(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: environment}}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it is still there"), err)
		}
		return nil
	})
}

func (s *stage) git(ctx context.Context, args ...string) error {
	s.command("git " + strings.Join(args, " "))
	_, err := s.repo.Git(ctx, args...)
	return err
}

// awaitComment returns the pull request's one comment, without its hidden first
// line, once it has all of the texts.
func (s *stage) awaitComment(ctx context.Context, title string, texts ...string) (body string, err error) {
	err = s.await(ctx, title, func(ctx context.Context) error {
		comments, err := s.repo.Comments(ctx, pullNumber)
		if err != nil || len(comments) != 1 {
			return errors.Join(fmt.Errorf("there are %d comments", len(comments)), err)
		}
		_, body, _ = strings.Cut(comments[0].Body, "\n")
		for _, text := range texts {
			if !strings.Contains(body, text) {
				return fmt.Errorf("the comment lacks %q:\n%s", text, body)
			}
		}
		return nil
	})
	return strings.ReplaceAll(strings.TrimSpace(body), "\n\n", "\n"), err
}
