// Command demo shows Lockstep at work on a local cluster and forge, and checks
// all that it shows. `make demo` and `make sandbox` run it.
//
// The stage (stage.go) is what runs. A story (shop.go, cache.go) is a list of steps,
// which act on the stage through actions.go and don't know how it was set up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// exitInterrupted is what a shell reports after Ctrl-C.
const exitInterrupted = 130

var errInterrupted = errors.New("interrupted")

func main() {
	lockstep := flag.String("lockstep", "bin/lockstep", "the `binary` to show")
	sandbox := flag.Bool("sandbox", false, "leave everything running afterwards, until Ctrl-C")
	node := flag.String("node", "simulated", "simulated, or real for pods that run (needs Linux and root)")
	flag.Parse()

	// Ctrl-C reaches the servers too, and their clients would complain.
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	// It also ends a `tee` that reads our output, which must not stop the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	switch err := run(*lockstep, *node, *sandbox); {
	case errors.Is(err, errInterrupted):
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(lockstep, node string, sandbox bool) error {
	show, known := shows[node]
	if !known {
		return fmt.Errorf("NODE is %q; choose simulated or real", node)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	s := &stage{narrator: newNarrator(os.Stdout), binary: lockstep, show: show}
	err := perform(ctx, s, show.steps)
	if err != nil && ctx.Err() != nil {
		err = errInterrupted
	}
	if err == nil && sandbox {
		err = stayOpen(ctx, s)
	}

	s.heading("Cleaning up")
	if stopErr := s.task("Stop the servers and remove their data", s.stop); stopErr != nil {
		return fmt.Errorf("cleaning up: %w", stopErr)
	}
	if err == nil && !sandbox {
		s.closing("Every step was checked. `" + show.sandbox + "` leaves all this running for you to try.")
	}
	return err
}

func perform(ctx context.Context, s *stage, steps []step) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	for i, step := range steps {
		s.heading(fmt.Sprintf("%d/%d  %s", i+1, len(steps), step.title))
		if err := step.play(ctx, s); err != nil {
			return fmt.Errorf("step %d, %q: %w\n\nLockstep's log:\n%s", i+1, step.title, err, s.lockstep.Log())
		}
	}
	return nil
}
