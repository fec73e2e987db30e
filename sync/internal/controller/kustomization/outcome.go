package kustomization

import (
	"time"

	"github.com/fluxcd/pkg/apis/meta"
)

// state is how far a pass got.
type state int

const (
	// deferred leaves the status as it is: that still holds, and a wake-up is on its way.
	deferred state = iota
	progressing
	blocked // By a dependency.
	failed
	stalled // Only a new spec can help.
	succeeded
)

// outcome is what a pass has to say.
type outcome struct {
	state   state
	reason  string
	message string
	// retry asks for another pass after a backoff, as no watch may announce the cure.
	retry bool
	// wakeAt is a deadline, or the time of the next poll.
	wakeAt time.Time
}

func failure(reason string, err error) outcome {
	return outcome{state: failed, reason: reason, message: err.Error(), retry: true}
}

func stall(reason, message string) outcome {
	return outcome{state: stalled, reason: reason, message: message}
}

func progress(message string, wakeAt time.Time) outcome {
	return outcome{state: progressing, reason: meta.ProgressingReason, message: message, wakeAt: wakeAt}
}
