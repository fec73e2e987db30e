package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha512"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// crowd is manyApps at ten times the size.
func crowd(ctx context.Context, a *arena) error {
	took, _, err := a.coldSync(ctx, monorepo(1000, 10), 1000)
	if err != nil {
		return err
	}
	a.note("1,000 apps: cold sync", seconds, took)
	err = a.commits(ctx, 2*a.rounds, func(t trial) {
		a.note("1,000 apps: push to object changed", seconds, t.changed)
		a.note("1,000 apps: push to green status", seconds, t.green)
		a.note("1,000 apps: CPU for a line", seconds, t.cpu)
		a.note("1,000 apps: API requests for a line", count, float64(len(t.requests)))
	})
	return errors.Join(err, a.notePeak("1,000 apps: peak memory"))
}

// render needs no cluster. What the program takes to start is taken off.
func render(ctx context.Context, b *bench, c contender) (err error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Remove()) }()
	build := func(objects int) (float64, error) {
		tree := gitea.Repo{Dir: dir.Join(strconv.Itoa(objects))}
		if err := tree.Write(monorepo(1, objects)); err != nil {
			return 0, err
		}
		cmd := exec.CommandContext(ctx, b.lockstep, "build", "--target-namespace=other", "--root="+tree.Dir, filepath.Join(tree.Dir, "apps", appName(0)))
		if _, err := process.Output(cmd); err != nil {
			return 0, err
		}
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
	}
	for range b.rounds {
		start, startErr := build(1)
		small, smallErr := build(500)
		large, largeErr := build(5000)
		if err := errors.Join(startErr, smallErr, largeErr); err != nil {
			return err
		}
		b.figures.add("Rendering 500 objects into a namespace: CPU", seconds, c.name, small-start)
		b.figures.add("Rendering 5,000 objects into a namespace: CPU", seconds, c.name, large-start)
	}
	return nil
}

// history is manyApps in a repository that has 50,000 other files, and 20,000 commits.
func history(ctx context.Context, a *arena) error {
	const files, commits = 50_000, 20_000
	err := a.importCommits(ctx, gitea.Branch, "", commits, func(commit int) gitea.Files {
		added := gitea.Files{}
		for i := commit * files / commits; i < (commit+1)*files/commits; i++ {
			added[fmt.Sprintf("src/%d/%d/%d.txt", i/2500, i/50%50, i)] = fmt.Sprintf("%x\n", sha512.Sum512(fmt.Append(nil, i)))
		}
		return added
	})
	if err == nil {
		_, err = a.repo.Git(ctx, "reset", "--hard", "--quiet")
	}
	if err != nil {
		return err
	}
	took, _, err := a.coldSync(ctx, monorepo(100, 10), 100)
	if err != nil {
		return err
	}
	a.note("50,000 files, 20,000 commits: cold sync", seconds, took)
	err = a.commits(ctx, a.rounds, func(t trial) {
		a.note("50,000 files, 20,000 commits: push to object changed", seconds, t.changed)
		a.note("50,000 files, 20,000 commits: fetched for a line", kilobytes, t.gitBytes/1000)
		a.note("50,000 files, 20,000 commits: CPU for a line", seconds, t.cpu)
	})
	return errors.Join(err, a.notePeak("50,000 files, 20,000 commits: peak memory"))
}

// soak takes ten apps through 1,000 commits, each of which is applied before the next.
func soak(ctx context.Context, a *arena) error {
	const apps, commits, stretch = 10, 1000, 200
	if _, _, err := a.coldSync(ctx, monorepo(apps, 10), apps); err != nil {
		return err
	}
	importErr := a.importCommits(ctx, "coming", gitea.Branch, commits, func(i int) gitea.Files { return oneLine(appName(i%apps), strconv.Itoa(i)) })
	_, pushErr := a.repo.Git(ctx, "push", "origin", "coming")
	coming, err := a.repo.Git(ctx, "rev-list", "--reverse", gitea.Branch+"..coming")
	if err := errors.Join(importErr, pushErr, err); err != nil {
		return err
	}
	var disk float64
	for i, commit := range strings.Fields(coming) {
		applied := a.whenApplied(ctx, commit, apps)
		if err := errors.Join(a.repo.MoveBranch(commit), a.askToFetch(ctx)); err != nil {
			return err
		}
		if _, err := applied(); err != nil {
			return err
		}
		// The store grows and is compacted in turn, so its peak is what counts.
		stored, _ := a.storedBytes() // A compaction may take a file away.
		if disk = max(disk, stored); (i+1)%stretch != 0 {
			continue
		}
		if err := a.noteFootprint(ctx, fmt.Sprintf("After %d commits: ", i+1), disk); err != nil {
			return err
		}
		disk = 0
	}
	return nil
}

func (a *arena) noteFootprint(ctx context.Context, prefix string, disk float64) error {
	_, calmErr := a.calm(ctx)
	gauges, err := a.gauges(ctx)
	a.note(prefix+"live heap", mebibytes, gauges["go_memstats_heap_alloc_bytes"]/mebibyte)
	a.note(prefix+"goroutines", count, gauges["go_goroutines"])
	a.note(prefix+"disk at most", kilobytes, disk/1000)
	return errors.Join(calmErr, err, a.profile(ctx, "soak")())
}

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
	return nil
}

// change is commit for an arena in which the verdict stays pending.
func (a *arena) change(ctx context.Context, app string) (seconds float64, err error) {
	value := rand.Text()
	if _, err := a.push(ctx, oneLine(app, value)); err != nil {
		return 0, err
	}
	times, _, err := a.measure(ctx, "change", a.askToFetch, a.whenChanged(ctx, app, value))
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
