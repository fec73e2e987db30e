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
	{"overlays", true, true, staged(manyOverlays)},
	{"helm", true, true, staged(manyReleases)},
	{"apps", true, true, staged(manyApps)},
	{"idle", true, false, staged(idle)},
	{"chain", true, false, staged(chain)},
	{"large", true, false, staged(largeApp)},
	{"crowd", false, false, staged(crowd(1000))},
	{"thousands", false, false, staged(crowd(5000))},
	{"render", false, true, render},
	{"diff", false, true, diff},
	{"history", false, false, staged(history)},
	{"soak", false, false, staged(soak)},
	{"neighbours", false, false, staged(neighbours)},
	{"slow", false, false, staged(slowNeighbours)},
}

// isLong is true of a scenario that runs only when it is asked for by name.
func isLong(s scenario) bool { return s.name == "thousands" || s.name == "soak" }

func staged(play func(context.Context, *arena) error) func(context.Context, *bench, contender) error {
	return func(ctx context.Context, b *bench, c contender) error { return b.inArena(ctx, c, play) }
}

func manyApps(ctx context.Context, a *arena) error {
	took, spent, err := a.coldSync(ctx, monorepo(100, 10), 100)
	if err != nil {
		return err
	}
	err = a.commits(ctx, a.appsOfRound(), func(t trial) {
		a.note("One-line commit: API requests", count, float64(len(t.requests)))
		a.note("One-line commit: forge calls", count, t.calls)
		a.note("One-line commit: CPU", seconds, t.cpu)
		a.note("One-line commit: fetched from Git", kilobytes, t.gitBytes/1000)
		a.note("Push to object changed", seconds, t.changed)
		a.note("Push to green status", seconds, t.green)
		a.note("Push to all apps at the revision", seconds, t.applied)
	})
	a.note("Cold sync", seconds, took)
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
			a.note("`dependsOn`, depth 5: push to object changed", seconds, t.changed)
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
		a.note("One app of 1,000 objects: push to object changed", seconds, t.changed)
	})
	if err != nil {
		return err
	}
	name := "apps/" + appName(0) + "/kustomization.yaml"
	if err := a.repo.Write(gitea.Files{name: monorepo(1, 1000)[name] + "images: [{name: web, newTag: v2}]\n"}); err != nil {
		return err
	}
	return a.commits(ctx, a.spread(a.rounds), func(t trial) { a.note("The same, with `images` in its kustomization", seconds, t.changed) })
}
