package main

import (
	"cmp"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// crowd is manyApps with some thousands of them.
func crowd(apps int) func(context.Context, *arena) error {
	prefix := fmt.Sprintf("%d,000 apps: ", apps/1000)
	return func(ctx context.Context, a *arena) error {
		took, _, err := a.coldSync(ctx, monorepo(apps, 10), apps)
		if err != nil {
			return err
		}
		a.note(prefix+"cold sync", seconds, took)
		err = a.commits(ctx, a.spread(2*a.rounds), func(t trial) {
			a.note(prefix+"push to object changed", seconds, t.changed)
			a.note(prefix+"push to green status", seconds, t.green)
			a.note(prefix+"push to all apps at the revision", seconds, t.applied)
			a.note(prefix+"CPU for a line", seconds, t.cpu)
			a.note(prefix+"API requests for a line", count, float64(len(t.requests)))
		})
		return cmp.Or(err, a.burst(ctx, prefix+"API requests for ten commits in five seconds"),
			a.secondPushes(ctx, prefix+"a push 1.5 s after another, to object changed"), a.notePeak(prefix+"peak memory"))
	}
}

func (a *arena) burst(ctx context.Context, figure string) error {
	const commits, gap = 10, 500 * time.Millisecond
	coming, err := a.prepareCommits(ctx, "burst", commits, func(i int) gitea.Files { return oneLine(appName(i), "burst") })
	if err != nil {
		return err
	}
	_, spent, err := a.measure(ctx, "burst", func(ctx context.Context) error {
		for _, commit := range coming {
			if err := cmp.Or(a.repo.MoveBranch(commit), a.askToFetch(ctx)); err != nil {
				return err
			}
			<-time.After(gap)
		}
		return nil
	}, a.whenApplied(ctx, coming[commits-1], a.apps))
	if err == nil {
		a.note(figure, count, float64(len(spent.requests)))
	}
	return err
}

// render needs no cluster. What the program takes to start is taken off.
func render(ctx context.Context, b *bench, c contender) (err error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Remove()) }()
	for i, kind := range []struct{ name, edits string }{
		{"into a namespace", ""},
		{"with a prefix, labels, images and patches", `namePrefix: other-
labels: [{pairs: {team: other}, includeSelectors: true}]
images: [{name: web, newTag: v2}]
patches: [{target: {kind: ConfigMap}, patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: any}, data: {patched: 'yes'}}"}]
`},
	} {
		build := func(objects int) (float64, error) {
			tree, files := gitea.Repo{Dir: dir.Join(fmt.Sprint(i, "-", objects))}, monorepo(1, objects)
			files["apps/"+appName(0)+"/kustomization.yaml"] += kind.edits
			if err := tree.Write(files); err != nil {
				return 0, err
			}
			cmd := exec.CommandContext(ctx, b.lockstep, "build", "--target-namespace=other", "--root="+tree.Dir, filepath.Join(tree.Dir, "apps", appName(0)))
			if _, err := process.Output(cmd); err != nil {
				return 0, err
			}
			return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
		}
		start, startErr := build(1)
		small, smallErr := build(500)
		large, largeErr := build(5000)
		if err := errors.Join(startErr, smallErr, largeErr); err != nil {
			return err
		}
		b.figures.add("Rendering 500 objects "+kind.name+": CPU", seconds, c.name, small-start)
		b.figures.add("Rendering 5,000 objects "+kind.name+": CPU", seconds, c.name, large-start)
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
	err = a.commits(ctx, a.spread(a.rounds), func(t trial) {
		a.note("50,000 files, 20,000 commits: push to object changed", seconds, t.changed)
		a.note("50,000 files, 20,000 commits: fetched for a line", kilobytes, t.gitBytes/1000)
		a.note("50,000 files, 20,000 commits: CPU for a line", seconds, t.cpu)
	})
	return errors.Join(err, a.notePeak("50,000 files, 20,000 commits: peak memory"))
}

// soak takes ten apps through 10,000 commits, each of which is live before the next.
func soak(ctx context.Context, a *arena) error {
	const apps, commits, stretch = 10, 10_000, 1000
	if _, _, err := a.coldSync(ctx, monorepo(apps, 10), apps); err != nil {
		return err
	}
	coming, err := a.prepareCommits(ctx, "coming", commits, func(i int) gitea.Files { return oneLine(appName(i%apps), strconv.Itoa(i)) })
	if err != nil {
		return err
	}
	var disk float64
	for i, commit := range coming {
		changed := a.whenValueIs(ctx, appName(i%apps), strconv.Itoa(i))
		if err := errors.Join(a.repo.MoveBranch(commit), a.askToFetch(ctx)); err != nil {
			return err
		}
		if _, err := changed(); err != nil {
			return err
		}
		// The store grows and is compacted in turn, so its peak is what counts.
		stored, _ := a.storedBytes() // A compaction may take a file away.
		if disk = max(disk, stored); (i+1)%stretch != 0 {
			continue
		}
		_, err := a.whenGreen(ctx, commit, "", 1)()
		if err := cmp.Or(err, a.noteFootprint(ctx, fmt.Sprintf("After %d commits: ", i+1), disk)); err != nil {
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
