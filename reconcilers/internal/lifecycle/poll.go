package lifecycle

import (
	"cmp"
	"time"
)

const (
	quickPoll   = time.Second
	stalledPoll = 10 * time.Second
	slowPoll    = 30 * time.Second
	settledPoll = time.Minute

	// pollJitter spreads out the polls of objects that were created together.
	pollJitter = 0.1
)

func (k Kind[T]) longestPoll() time.Duration { return cmp.Or(k.Poll, settledPoll) }

// nextPoll slows down with the age of a state. That age is in the status, so
// the pace needs no memory and survives a restart.
func nextPoll(s state, lasted time.Duration) time.Duration {
	switch s {
	case ready:
		return settledPoll
	case stalled:
		return min(max(lasted, stalledPoll), settledPoll)
	default:
		return min(max(lasted/4, quickPoll), slowPoll)
	}
}
