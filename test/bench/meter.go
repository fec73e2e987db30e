package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	// A machine is calm when it has been nearly idle for calmTime, with no request made.
	calmTime = time.Second
	calmLoad = 0.25
	// calmPatience is for a machine that has other work.
	calmPatience = time.Minute

	mebibyte = 1 << 20
)

// A reading is the counters at one moment.
type reading struct {
	audit           controlplane.Mark
	calls, gitBytes int64
	// These, in seconds and MiB, are sums over the contender's processes.
	cpu, peak, anonymous float64
}

func (a *arena) read() (r reading, err error) {
	r = reading{calls: a.tap.calls.Load(), gitBytes: a.tap.gitBytes.Load()}
	for _, p := range a.processes {
		proc, err := procfs.NewProc(p.ID())
		if err != nil {
			return r, fmt.Errorf("%w\n%s", err, p.Log())
		}
		stat, statErr := proc.Stat()
		status, statusErr := proc.NewStatus()
		if err := errors.Join(statErr, statusErr); err != nil {
			return r, err
		}
		const ticksPerSecond = 100
		r.cpu += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond + cpuOfChildren(p.ID())
		r.peak += float64(status.VmHWM) / mebibyte
		r.anonymous += float64(status.RssAnon) / mebibyte
	}
	r.peak = max(r.peak, float64(a.peakWithChildren.Load())/mebibyte)
	r.audit, err = a.cluster.Audit.Mark()
	return r, err
}

// calm waits until the contender, Gitea and the cluster have finished all that they had to
// do, and returns the reading then.
func (a *arena) calm(ctx context.Context) (last reading, err error) {
	machine, err := procfs.NewDefaultFS()
	if err != nil {
		return last, err
	}
	lastBusy, giveUp := math.Inf(-1), time.Now().Add(calmPatience)
	err = wait.PollUntilContextCancel(ctx, calmTime, true, func(context.Context) (bool, error) {
		now, readErr := a.read()
		stat, statErr := machine.Stat()
		busy := stat.CPUTotal.User + stat.CPUTotal.System
		silent, idle := now.audit == last.audit && now.calls == last.calls, busy-lastBusy < calmLoad*calmTime.Seconds()
		// A child that is kept for the next render would flatter a commit that comes after a pause.
		silent = silent && !slices.ContainsFunc(a.processes, func(p *process.Process) bool { return len(childrenOf(p.ID())) > 0 })
		last, lastBusy = now, busy
		if silent && !idle && time.Now().After(giveUp) {
			fmt.Fprintln(os.Stderr, "The machine does not come to rest, so the next figure is in doubt.")
			idle = true
		}
		return silent && idle, errors.Join(readErr, statErr)
	})
	return last, err
}

// A cost is what the contender has used between two readings.
type cost struct {
	requests        controlplane.Requests
	calls, gitBytes float64
	cpu             float64
}

func (a *arena) since(ctx context.Context, before reading) (cost, error) {
	now, readErr := a.read()
	requests, err := a.cluster.Audit.Requests(ctx, before.audit, user)
	return cost{
		requests: requests.Where(func(r controlplane.Request) bool { return r.Verb != "watch" }),
		calls:    float64(now.calls - before.calls), gitBytes: float64(now.gitBytes - before.gitBytes), cpu: now.cpu - before.cpu,
	}, errors.Join(readErr, err)
}

func get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", address, response.Status)
	}
	return io.ReadAll(response.Body)
}

// gauges returns those of Lockstep's metrics that have no labels, after a garbage collection.
func (a *arena) gauges(ctx context.Context) (map[string]float64, error) {
	_, collectErr := get(ctx, a.profilerURL+"heap?gc=1")
	page, err := get(ctx, a.metricsURL)
	gauges := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			gauges[name] = value
		}
	}
	return gauges, errors.Join(collectErr, err)
}

func (a *arena) storedBytes() (size float64, err error) {
	err = filepath.Walk(a.dir.Join("storage"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += float64(info.Size())
		}
		return err
	})
	return size, err
}

// profile has Lockstep profiled for the next seconds, if that was asked for.
func (a *arena) profile(ctx context.Context, name string) (await func() error) {
	var taking errgroup.Group
	if a.profiles != "" && !a.isFlux {
		taking.Go(func() error {
			if err := os.MkdirAll(a.profiles, 0o755); err != nil {
				return err
			}
			for _, query := range []string{"profile?seconds=6", "heap?gc=1"} {
				content, err := get(ctx, a.profilerURL+query)
				kind, _, _ := strings.Cut(query, "?")
				file := fmt.Sprintf("%d-%s.%s", a.arenas, name, kind)
				if err := cmp.Or(err, os.WriteFile(filepath.Join(a.profiles, file), content, 0o644)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return taking.Wait
}
