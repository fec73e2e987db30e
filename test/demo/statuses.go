package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

const verdictContext = "lockstep/demo"

// awaitStatuses waits for the commit's verdict, and for each Kustomization's own
// status. Those named in failing must be red, and the others green.
func (s *stage) awaitStatuses(ctx context.Context, commit string, failing ...string) (gitea.Status, error) {
	want := gitea.Success
	if len(failing) > 0 {
		want = gitea.Failure
	}
	verdict, err := s.awaitVerdict(ctx, commit, verdictContext, want)
	if err != nil {
		return verdict, err
	}
	return verdict, s.await(ctx, "Each Kustomization also has a status, as under Flux", func(ctx context.Context) error {
		statuses, err := s.statusesOf(ctx, commit)
		if err != nil {
			return err
		}
		return s.checkStatuses(ctx, statuses, failing)
	})
}

// awaitVerdict waits until one status of a commit has a state, and shows it.
func (s *stage) awaitVerdict(ctx context.Context, commit, name string, want gitea.State) (status gitea.Status, err error) {
	colour, look := "green", green
	if want != gitea.Success {
		colour, look = "red", red
	}
	err = s.await(ctx, fmt.Sprintf("Commit %.7s is %s on Gitea", commit, colour), func(ctx context.Context) error {
		statuses, err := s.repo.Statuses(ctx, commit)
		if status = statuses[name]; err == nil && status.State != want {
			return fmt.Errorf("the status %s is %+v", name, status)
		}
		return err
	})
	if err == nil {
		s.detail(fmt.Sprintf("%s  %s  %s", s.paint(look, string(status.State)), status.Context, status.Description))
	}
	return status, err
}

func (s *stage) statusesOf(ctx context.Context, commit string) (map[string]gitea.Status, error) {
	byContext, err := s.repo.Statuses(ctx, commit)
	byName := map[string]gitea.Status{}
	for _, status := range byContext {
		byName[status.Kustomization()] = status
	}
	return byName, err
}

func (s *stage) checkStatuses(ctx context.Context, statuses map[string]gitea.Status, failing []string) error {
	var all kustomizev1.KustomizationList
	if err := s.client.List(ctx, &all); err != nil {
		return err
	}
	if len(all.Items) == 0 {
		return errors.New("the cluster has no Kustomization")
	}
	for _, ks := range all.Items {
		want := gitea.Success
		if slices.Contains(failing, ks.Name) {
			want = gitea.Failure
		}
		if got := statuses[ks.Name].State; got != want {
			return fmt.Errorf("the status of %s is %q, not %q; its conditions are %+v", ks.Name, got, want, ks.Status.Conditions)
		}
	}
	return nil
}
