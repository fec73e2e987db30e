package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	gateFile = "cluster/gate.yaml"
	ciCheck  = "ci"
	gate     = `apiVersion: lockstep.gitops/v1alpha1
kind: Gate
metadata: {name: shop, namespace: flux-system}
spec:
  sourceRef: {name: shop}
  requiredChecks: [ci]
  rollback: true
`
	goodImage = "nginx-unprivileged:1.28-alpine"
	badImage  = "nginx-unprivileged:"
)

func waitForCI(ctx context.Context, s *stage) error {
	if _, err := s.repo.Git(ctx, "switch", gitea.Branch); err != nil {
		return err
	}
	if err := s.git(ctx, "pull", "origin", gitea.Branch); err != nil {
		return err
	}
	s.say(gateFile)
	s.detail(s.paint(green, strings.TrimSpace(gate)))
	if err := s.repo.Write(gitea.Files{gateFile: gate}); err != nil {
		return err
	}
	if err := rollOut(ctx, s, edit{"cluster/kustomization.yaml", "- source.yaml", "- gate.yaml\n  - source.yaml"}, "Require CI", 4); err != nil {
		return err
	}
	commit, err := pushToGate(ctx, s, edit{webFile, "replicas: 4", "replicas: 2"}, "Run two pods")
	if err != nil {
		return err
	}
	if err := awaitWeb(ctx, s, "Now it is applied, and 2 pods are ready", 2); err != nil {
		return err
	}
	_, err = s.awaitVerdict(ctx, commit, verdictContext, gitea.Success)
	return err
}

func rollBack(ctx context.Context, s *stage) error {
	commit, err := pushToGate(ctx, s, edit{webFile, "image: nginxinc/" + goodImage, `image: "nginxinc/` + badImage + `"`}, "Use an image with no tag")
	if err != nil {
		return err
	}
	if err := s.awaitDescription(ctx, "It turns red, and is rolled back", commit, "Rolled back to "); err != nil {
		return err
	}
	if err := awaitWeb(ctx, s, "The last healthy commit runs again, with 2 ready pods", 2); err != nil {
		return err
	}
	s.command("lockstep history --limit 3")
	history, err := process.Output(s.commandAs(ctx, s.cluster.Admin, s.binary, "history", "--limit=3"))
	s.detail(history)
	return err
}

// mendImage also lets later pushes through, for the sake of the sandbox.
func mendImage(ctx context.Context, s *stage) error {
	if _, err := s.change(edit{gateFile, "requiredChecks: [ci]", "requiredChecks: []"}); err != nil {
		return err
	}
	commit, err := pushToGate(ctx, s, edit{webFile, badImage, goodImage}, "Give the image its tag, and stop requiring CI")
	if err == nil {
		_, err = s.awaitVerdict(ctx, commit, verdictContext, gitea.Success)
	}
	return err
}

// pushToGate pushes an edit, sees it wait, and plays the CI that lets it pass.
func pushToGate(ctx context.Context, s *stage, e edit, message string) (string, error) {
	if _, err := s.change(e); err != nil {
		return "", err
	}
	commit, err := s.push(ctx, message)
	if err != nil {
		return "", err
	}
	if err := s.awaitDescription(ctx, "It waits at the Gate", commit, "Waiting for "+ciCheck); err != nil {
		return "", err
	}
	return commit, s.task("CI posts its green status", func() error {
		return s.repo.PostStatus(ctx, commit, gitea.Status{Context: ciCheck, State: gitea.Success})
	})
}

// awaitDescription waits until a commit's verdict begins with a text, and shows it.
func (s *stage) awaitDescription(ctx context.Context, title, commit, beginning string) error {
	var verdict gitea.Status
	err := s.await(ctx, title, func(ctx context.Context) error {
		statuses, err := s.repo.Statuses(ctx, commit)
		if verdict = statuses[verdictContext]; err == nil && !strings.HasPrefix(verdict.Description, beginning) {
			return fmt.Errorf("its status is %+v", verdict)
		}
		return err
	})
	if err == nil {
		s.detail(fmt.Sprintf("%s  %s  %s", verdict.State, verdict.Context, verdict.Description))
	}
	return err
}
