package main

import (
	"cmp"
	"context"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

type scenario struct {
	name       string
	besideFlux bool
	// inRounds plays it anew for each round. Otherwise it repeats what it measures by itself.
	inRounds bool
	play     func(context.Context, *bench, contender) error
}

var scenarios = []scenario{
	{"apps", true, true, staged(manyApps)},
	{"idle", true, false, staged(idle)},
	{"chain", true, false, staged(chain)},
	{"large", true, false, staged(largeApp)},
	{"crowd", false, false, staged(crowd)},
	{"render", false, true, render},
	{"diff", false, true, diff},
	{"history", false, false, staged(history)},
	{"soak", false, false, staged(soak)},
	{"neighbours", false, false, staged(neighbours)},
}

func staged(play func(context.Context, *arena) error) func(context.Context, *bench, contender) error {
	return func(ctx context.Context, b *bench, c contender) error { return b.inArena(ctx, c, play) }
}

// The figures of the chart.
const (
	toChanged = "Push to object changed"
	toGreen   = "Push to green status"
	toApplied = "Push to all apps at the revision"
	toSynced  = "Cold sync"
	toChained = "`dependsOn`, depth 5: push to object changed"
	toLarge   = "One app of 1,000 objects: push to object changed"
	toEdited  = "The same, with `images` in its kustomization"
)

func manyApps(ctx context.Context, a *arena) error {
	took, spent, err := a.coldSync(ctx, monorepo(100, 10), 100)
	if err != nil {
		return err
	}
	err = a.commits(ctx, a.spread(2 * a.rounds)[2*a.round:][:2], func(t trial) {
		a.note("One-line commit: API requests", count, float64(len(t.requests)))
		a.note("One-line commit: forge calls", count, t.calls)
		a.note("One-line commit: CPU", seconds, t.cpu)
		a.note("One-line commit: fetched from Git", kilobytes, t.gitBytes/1000)
		a.note(toChanged, seconds, t.changed)
		a.note(toGreen, seconds, t.green)
		a.note(toApplied, seconds, t.applied)
	})
	a.note(toSynced, seconds, took)
	a.note("Cold sync: API requests", count, float64(len(spent.requests)))
	now, readErr := a.read()
	if err := cmp.Or(err, readErr); err != nil {
		return err
	}
	a.note("Peak memory", mebibytes, now.peak)
	a.note("Memory at the end, less the programs' own files", mebibytes, now.anonymous)
	return nil
}

// idle shortens every interval to a minute, and counts for a little longer than that.
func idle(ctx context.Context, a *arena) error {
	const window = 65 * time.Second
	a.interval = time.Minute
	if _, _, err := a.coldSync(ctx, monorepo(100, 10), 100); err != nil {
		return err
	}
	before, err := a.read()
	if err != nil {
		return err
	}
	select {
	case <-time.After(window):
	case <-ctx.Done():
	}
	spent, err := a.since(ctx, before)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	a.note("An idle interval: API requests", count, float64(len(spent.requests)))
	a.note("An idle interval: forge calls", count, spent.calls)
	a.note("An idle interval: CPU", seconds, spent.cpu)
	return nil
}

// chain changes the last of five apps, each of which depends on the one before.
func chain(ctx context.Context, a *arena) error {
	const depth = 5
	if _, _, err := a.coldSync(ctx, monorepo(depth, 10), 1); err != nil {
		return err
	}
	commit, err := a.repo.Git(ctx, "rev-parse", "HEAD")
	// One at a time, none has to wait for a retry.
	for err == nil && a.apps < depth {
		applied := a.whenApplied(ctx, commit, 1)
		if err = a.addApps(ctx, 1, func(ks *kustomizev1.Kustomization) {
			ks.Spec.DependsOn = []meta.DependencyReference{{Name: appName(a.apps - 1)}}
		}); err == nil {
			_, err = applied()
		}
	}
	for i := 0; err == nil && i < a.rounds; i++ {
		var t trial
		if t, err = a.commit(ctx, appName(depth-1)); err == nil {
			a.note(toChained, seconds, t.changed)
		}
	}
	return err
}

func largeApp(ctx context.Context, a *arena) error {
	took, _, err := a.coldSync(ctx, monorepo(1, 1000), 1)
	if err != nil {
		return err
	}
	a.note("One app of 1,000 objects: cold sync", seconds, took)
	err = a.commits(ctx, a.spread(a.rounds), func(t trial) {
		a.note("One app of 1,000 objects: API requests for a line", count, float64(len(t.requests)))
		a.note(toLarge, seconds, t.changed)
	})
	if err != nil {
		return err
	}
	// With this the build is no longer plain, and kustomize must do all of it each time.
	name := "apps/" + appName(0) + "/kustomization.yaml"
	if err := a.repo.Write(gitea.Files{name: monorepo(1, 1000)[name] + "images: [{name: web, newTag: v2}]\n"}); err != nil {
		return err
	}
	return a.commits(ctx, a.spread(a.rounds), func(t trial) { a.note(toEdited, seconds, t.changed) })
}
