package lifecycle

import (
	"errors"
	"fmt"
	"strings"
)

// The reasons that the loop itself gives.
const (
	reasonCreated       = "Created"
	reasonUpdated       = "Updated"
	reasonDrifted       = "Drifted"
	reasonKept          = "Kept"
	reasonInvalidKeep   = "InvalidAnnotation"
	reasonDeleting      = "Deleting"
	reasonDeleted       = "Deleted"
	reasonRetrying      = "Retrying"
	reasonAdopted       = "Adopted"
	reasonVanished      = "Vanished"
	reasonUnconfirmed   = "CreationUnconfirmed"
	reasonAwaitingTwin  = "AwaitingTwin"
	reasonAmbiguous     = "AmbiguousMatch"
	reasonAlreadyExists = "AlreadyExists"
	reasonCannotAdopt   = "CannotAdopt"

	reasonOutcomeUnknown      = "OutcomeUnknown"
	reasonDuplicate           = "Duplicate"
	reasonAwaitingHandover    = "AwaitingHandover"
	reasonHandoverUnconfirmed = "HandoverUnconfirmed"
	reasonAwaitingSuccessor   = "AwaitingSuccessor"
	reasonHandedOver          = "HandedOver"
)

// maxMessage keeps a message well within what a condition may hold.
const maxMessage = 4096

type state int

const (
	progressing state = iota
	ready
	stalled
	// unknown follows an error that may pass by itself.
	unknown
	// gone ends a deletion.
	gone
)

// Verdict is an object's readiness, with a reason and a message. The reason is a CamelCase
// word, and a change of reason is an event. The message must not vary while nothing happens.
type Verdict struct {
	state   state
	reason  string
	message string
	// outline is the message without the values that were put into it.
	outline string
}

func newVerdict(state state, reason, format string, args ...any) Verdict {
	return Verdict{state, reason, fmt.Sprintf(format, args...), outlineOf(format, args...)}
}

// Ready says that the resource is as the spec asks.
func Ready(reason, format string, args ...any) Verdict {
	return newVerdict(ready, reason, format, args...)
}

// Progressing says that the resource may yet become ready.
func Progressing(reason, format string, args ...any) Verdict {
	return newVerdict(progressing, reason, format, args...)
}

// Stalled says that a person has to act.
func Stalled(reason, format string, args ...any) Verdict {
	return newVerdict(stalled, reason, format, args...)
}

// Reason returns the reason that the conditions will give.
func (v Verdict) Reason() string { return v.reason }

// Message returns the message that the conditions will give.
func (v Verdict) Message() string {
	return strings.ToValidUTF8(v.message[:min(len(v.message), maxMessage)], "")
}

// IsReady reports whether Ready will be true.
func (v Verdict) IsReady() bool { return v.state == ready }

// IsStalled reports whether Stalled will be true.
func (v Verdict) IsStalled() bool { return v.state == stalled }

// ErrNotKnownYet ends a pass that cannot tell yet whether the object is ready. The status
// stays as it is, and another pass follows soon.
var ErrNotKnownYet = errors.New("nothing is known yet")

// IsStall reports whether err was made by Stall.
func IsStall(err error) bool {
	halt, ok := errors.AsType[verdictError](err)
	return ok && halt.verdict.IsStalled()
}

// Wait returns an error that ends the pass with a Progressing verdict.
func Wait(reason, format string, args ...any) error {
	return verdictError{Progressing(reason, format, args...)}
}

// Stall returns an error that ends the pass with a Stalled verdict. The object
// is still polled, since the cure may lie outside it.
func Stall(reason, format string, args ...any) error {
	return verdictError{Stalled(reason, format, args...)}
}

type verdictError struct{ verdict Verdict }

func (e verdictError) Error() string { return e.verdict.message }

// NoEffect marks an error of Create as proof that nothing was made.
func NoEffect(err error) error { return noEffectError{err} }

type noEffectError struct{ error }

func (e noEffectError) Unwrap() error { return e.error }

// verdictOf folds the result of a step into a verdict, and the error to retry.
func verdictOf(verdict Verdict, err error) (Verdict, error) {
	if err == nil {
		return verdict, nil
	}
	if halt, ok := errors.AsType[verdictError](err); ok {
		return halt.verdict, nil
	}
	return Verdict{unknown, reasonRetrying, err.Error(), outlineOfError(err)}, err
}
