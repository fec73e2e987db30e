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
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// crowd is manyApps at ten times the size.
func crowd(ctx context.Context, a *arena) error {
	took, _, err := a.coldSync(ctx, monorepo(1000, 10), 1000)
	if err != nil {
		return err
	}
	a.note("1,000 apps: cold sync", seconds, took)
	err = a.commits(ctx, a.spread(2*a.rounds), func(t trial) {
		a.note("1,000 apps: push to object changed", seconds, t.changed)
		a.note("1,000 apps: push to green status", seconds, t.green)
		a.note("1,000 apps: CPU for a line", seconds, t.cpu)
		a.note("1,000 apps: API requests for a line", count, float64(len(t.requests)))
	})
	return cmp.Or(err, a.secondPushes(ctx, "1,000 apps: a push 1.5 s after another, to object changed"), a.notePeak("1,000 apps: peak memory"))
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
	start, startErr := build(1)
	small, smallErr := build(500)
	large, largeErr := build(5000)
	if err := errors.Join(startErr, smallErr, largeErr); err != nil {
		return err
	}
	b.figures.add("Rendering 500 objects into a namespace: CPU", seconds, c.name, small-start)
	b.figures.add("Rendering 5,000 objects into a namespace: CPU", seconds, c.name, large-start)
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
