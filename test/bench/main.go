// Command bench measures what a commit costs, on a real control plane and Gitea. Given
// Flux's programs, it measures those the same way. `make bench` runs it, and
// docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// A bench is one run, and what its arenas share.
type bench struct {
	lockstep, flux string
	// rounds is how often each figure is taken, where that is not plainly once.
	rounds int
	// profiles is the folder for Lockstep's profiles, or empty.
	profiles string
	// latency is added to each round trip between a contender and the API server.
	latency time.Duration

	box           tools.Box
	forge         *gitea.Server
	arenas, round int
	figures       figures
}

func main() {
	var b bench
	flag.StringVar(&b.lockstep, "lockstep", "bin/lockstep", "the `binary` to measure")
	flag.StringVar(&b.flux, "flux", "", "a `folder` with Flux's four controllers and their CRDs")
	flag.IntVar(&b.rounds, "rounds", 3, "how often to measure")
	flag.StringVar(&b.profiles, "profiles", "", "a `folder` for CPU and heap profiles of Lockstep, whose taking spoils the figures")
	flag.DurationVar(&b.latency, "latency", 0, "the `time` to add to each round trip to the API server")
	chosen := flag.String("run", "", "a `pattern` that scenario/contender must match")
	chart := flag.String("chart", "", "an SVG `file` for the chart")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	err := b.run(*chosen)
	// What was measured before a failure is still of use.
	fmt.Print(b.figures.markdown())
	if *chart != "" && err == nil {
		err = os.WriteFile(*chart, []byte(b.figures.chart()), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(pattern string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	if b.rounds < 1 {
		return errors.New("it takes at least one round")
	}
	if b.box, err = tools.ProjectBox(os.Stderr); err != nil {
		return err
	}
	if b.forge, err = gitea.Start(ctx, b.box); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.forge.Stop()) }()

	for _, s := range scenarios {
		for b.round = 0; b.round == 0 || s.inRounds && b.round < b.rounds; b.round++ {
			err = errors.Join(err, b.play(ctx, s, chosen))
		}
	}
	return errors.Join(err, ctx.Err())
}

// play lets another contender begin each round, so that none always has the freshest Gitea.
func (b *bench) play(ctx context.Context, s scenario, chosen *regexp.Regexp) (err error) {
	for i := range contenders {
		c := contenders[(i+b.round)%len(contenders)]
		name := s.name + "/" + c.name
		if ctx.Err() != nil || !chosen.MatchString(name) || isLong(s) && !strings.Contains(chosen.String(), s.name) || c.isFlux && (b.flux == "" || !s.besideFlux) {
			continue
		}
		fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), name)
		if failure := s.play(ctx, b, c); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return err
}
