package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// neighbours measures a push alone, beside pull requests, and beside apps that never get healthy.
func neighbours(ctx context.Context, a *arena) error {
	if _, _, err := a.coldSync(ctx, monorepo(100, 10), 100); err != nil {
		return err
	}
	for _, step := range []struct {
		name    string
		prepare func(context.Context) error
	}{
		{"Alone", func(context.Context) error { return nil }},
		{"Beside 100 apps stuck in health checks", a.addStuckApps},
		{"Beside those and 50 pull requests", a.addPullRequests},
	} {
		if err := step.prepare(ctx); err != nil {
			return err
		}
		for i := range 3 * a.rounds {
			took, err := a.change(ctx, appName(i))
			if err != nil {
				return err
			}
			a.note(step.name+": push to object changed", seconds, took)
		}
	}
	return a.secondPushes(ctx, "The same, 1.5 s after another push, while they are planned anew")
}

// secondPushes measures a push that comes while the work on the last goes on. Both are on
// the server beforehand, which leaves out what Gitea does about a push.
func (a *arena) secondPushes(ctx context.Context, figure string) error {
	const gap = 1500 * time.Millisecond
	for i, app := range a.spread(a.rounds) {
		values := []string{rand.Text(), rand.Text()}
		coming, err := a.prepareCommits(ctx, fmt.Sprint("coming", i), len(values), func(n int) gitea.Files { return oneLine(app, values[n]) })
		_, calmErr := a.calm(ctx)
		if err := cmp.Or(err, calmErr); err != nil {
			return err
		}
		first, second := coming[0], coming[1]
		changed := a.whenValueIs(ctx, app, values[1])
		if err := cmp.Or(a.repo.MoveBranch(first), a.askToFetch(ctx)); err != nil {
			return err
		}
		<-time.After(gap)
		began := time.Now()
		if err := cmp.Or(a.repo.MoveBranch(second), a.askToFetch(ctx)); err != nil {
			return err
		}
		at, err := changed()
		if err != nil {
			return err
		}
		a.note(figure, seconds, at.Sub(began).Seconds())
	}
	return nil
}

// change is commit for an arena in which the verdict stays pending.
func (a *arena) change(ctx context.Context, app string) (seconds float64, err error) {
	value := rand.Text()
	if _, err := a.push(ctx, oneLine(app, value)); err != nil {
		return 0, err
	}
	times, _, err := a.measure(ctx, "change", a.askToFetch, a.whenValueIs(ctx, app, value))
	if err != nil {
		return 0, err
	}
	return times[0], nil
}

// addStuckApps relies on the cluster's having no node.
func (a *arena) addStuckApps(ctx context.Context) error {
	files, apps := gitea.Files{}, []client.Object{}
	for i := range 100 {
		app := a.app(fmt.Sprint("stuck", i))
		app.Spec.Wait = true
		files[path.Join(app.Spec.Path, "deployment.yaml")] = sample.InNamespace(namespace, sample.Deployment(app.Name, "none"))
		apps = append(apps, app)
	}
	_, err := a.push(ctx, files)
	return errors.Join(err, a.askToFetch(ctx), a.create(ctx, apps...))
}

// addPullRequests returns once each has its plan.
func (a *arena) addPullRequests(ctx context.Context) error {
	const pulls = 50
	for i := range pulls {
		err := a.importCommits(ctx, fmt.Sprint("pull", i), gitea.Branch, 1, func(int) gitea.Files { return oneLine(appName(a.apps-1-i), "proposed") })
		if err != nil {
			return err
		}
	}
	_, err := a.repo.Git(ctx, "push", "origin", "--all")
	for i := 0; i < pulls && err == nil; i++ {
		_, err = a.repo.OpenPull(ctx, gitea.Pull{Head: fmt.Sprint("pull", i)})
	}
	preview := &v1alpha1.Preview{ObjectMeta: named(source), Spec: v1alpha1.PreviewSpec{
		Repository: repository, Interval: metav1.Duration{Duration: never}, Plan: &v1alpha1.PlanSpec{},
	}}
	if err := cmp.Or(err, a.create(ctx, preview)); err != nil {
		return err
	}
	_, err = a.whenGreen(ctx, "", "/plan", pulls)()
	return err
}
