package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

// A trial is what one commit came to. Times are in seconds since the source was asked to fetch.
type trial struct {
	changed, green, applied float64
	cost
}

// measure starts something in a calm arena, and returns the time to each finish, and the cost
// until all is calm again.
func (a *arena) measure(ctx context.Context, name string, start func(context.Context) error, finishes ...finish) ([]float64, cost, error) {
	before, err := a.calm(ctx)
	if err != nil {
		return nil, cost{}, err
	}
	profiled, began := a.profile(ctx, name), time.Now()
	if err := start(ctx); err != nil {
		return nil, cost{}, err
	}
	var seconds []float64
	for _, await := range finishes {
		at, err := await()
		if err != nil {
			return nil, cost{}, err
		}
		seconds = append(seconds, at.Sub(began).Seconds())
	}
	if _, err := a.calm(ctx); err != nil {
		return nil, cost{}, err
	}
	spent, err := a.since(ctx, before)
	return seconds, spent, errors.Join(err, profiled())
}

// coldSync makes the apps, and measures from the making of their source.
func (a *arena) coldSync(ctx context.Context, files gitea.Files, apps int) (seconds float64, spent cost, err error) {
	commit, err := a.push(ctx, files)
	if err := cmp.Or(err, a.addApps(ctx, apps)); err != nil {
		return 0, cost{}, err
	}
	times, spent, err := a.measure(ctx, "cold", a.createSource, a.whenApplied(ctx, commit, a.apps))
	if err != nil {
		return 0, cost{}, err
	}
	return times[0], spent, nil
}

// commit changes one line of an app, and measures from the request to fetch.
func (a *arena) commit(ctx context.Context, app string) (trial, error) {
	value := rand.Text()
	commit, err := a.push(ctx, a.workload.edit(app, value))
	if err != nil {
		return trial{}, err
	}
	times, spent, err := a.measure(ctx, "commit", a.askToFetch,
		a.workload.whenChanged(a, ctx, app, value), a.whenGreen(ctx, commit, a.statusOf(app), 1), a.whenApplied(ctx, commit, a.apps))
	if err != nil {
		return trial{}, err
	}
	return trial{times[0], times[1], times[2], spent}, nil
}

// spread names some apps, evenly over the order of their names, which may be that of their turns.
func (a *arena) spread(count int) (apps []string) {
	for i := range count {
		apps = append(apps, appName((2*i+1)*a.apps/(2*count)))
	}
	return apps
}

// appsOfRound are two that no other round changes.
func (a *arena) appsOfRound() []string { return a.spread(2 * a.rounds)[2*a.round:][:2] }

// commits changes one app after another.
func (a *arena) commits(ctx context.Context, apps []string, note func(trial)) error {
	for _, app := range apps {
		result, err := a.commit(ctx, app)
		if err != nil {
			return err
		}
		note(result)
	}
	return nil
}

// note adds a value to a figure of the contender's.
func (a *arena) note(name string, u unit, value float64) { a.figures.add(name, u, a.name, value) }

func (a *arena) notePeak(name string) error {
	now, err := a.read()
	if err == nil {
		a.note(name, mebibytes, now.peak)
	}
	return err
}
