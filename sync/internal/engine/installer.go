package engine

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// ValuesErrorReason is that of a release whose values cannot be read or merged.
const ValuesErrorReason = "ValuesError"

// SourceNotReadyReason is that of a release whose chart cannot be had.
const SourceNotReadyReason = "SourceNotReady"

// An Installer returns the memory of one release.
type Installer func(*app.App) Installation

// An Installation knows a release's spec and its revisions, and so which of Helm's actions is
// due. The engine says when that may start, and supervises it: claims, health and deletions are
// the same as for any app.
type Installation interface {
	// Next says how the release stands. It makes no request unless something has changed.
	Next(context.Context, Situation) Step
	// Finish gets the result of the action that was started last.
	Finish(error)
	// NoteDrift gets the objects that differ from the manifest, and those that were just repaired.
	NoteDrift(drifted, repaired []string) []Event
	// WriteStatus adds to the object what only a release's status has.
	WriteStatus(client.Object)
	// Scopes are the watches that it relies on, in the release's cluster.
	Scopes() []cluster.Scope
}

// A Situation is what the engine knows of a release.
type Situation struct {
	App *app.App
	// Inputs have no files, and nothing at all for a deleted release.
	app.Inputs
	// Revision is that of the app's source.
	Revision string
	// GeneratedChart is nil unless a generator makes the chart. It goes with Revision.
	GeneratedChart *source.Offer
	Client         *cluster.Client
	Watches        *cluster.Watches
	Now            time.Time
	// IsNewInterval asks it to read afresh what watches vouch for, and to try a failed render again.
	IsNewInterval bool
	// IsBlocked is set while a dependency keeps an action from starting.
	IsBlocked bool
	// ReadOnly forbids every write.
	ReadOnly bool
}

// A Step is how a release stands, and what is to be done next.
type Step struct {
	// Digest identifies what the release is asked to be, besides its spec.
	Digest string
	// Objects are those of the revision that is live, or of the action. They are nil if unknown,
	// and the same pointer for as long as they are the same.
	Objects *kustomize.Result
	// CRDs are those that the chart brings along and never deletes.
	CRDs []cluster.Ref
	// Inherited are the objects of a release that has no inventory yet.
	Inherited []cluster.Ref
	// Rival, if set, is another HelmRelease that has made the newest revision, and still names it.
	Rival app.Key

	// Action is the one that is due or under way, or nil.
	Action *Action
	// IsOutdated is set if that is under way for a chart or values that have been replaced since.
	IsOutdated bool
	// Undoes is set if the objects are those after a remediation, and not those that are asked for.
	Undoes bool

	Standing
	// Events tell of the actions that have ended since the last step, and Metadata goes with all events.
	Events   []Event
	Metadata map[string]string
	// HasFrozenChart is set if its chart is in Git, and the HelmChart is suspended.
	HasFrozenChart bool
}

// Standing is what Ready is to say, unless the engine knows of something worse.
type Standing struct {
	State           ReleaseState
	Reason, Message string
	// StalledReason is set for a failure that only a change or a request can end.
	StalledReason string
	// Retry asks to come back after a backoff, and WakeAt at a time.
	Retry  bool
	WakeAt time.Time
}

// ReleaseState says how far a release is.
type ReleaseState int

// The states.
const (
	// Waiting is a release whose chart has yet to come, or that another program is working on.
	Waiting ReleaseState = iota
	// Acting has an action to start or to finish.
	Acting
	Released
	// Unreleasable cannot say which objects it is to have, as when its chart or its values cannot be
	// had or rendered.
	Unreleasable
	// ActionFailed may have an action too, which is its remediation.
	ActionFailed
)

// An Action is one of Helm's.
type Action struct {
	// Writes is set if it applies the step's objects, and Removes if all of the release's are to go.
	Writes, Removes bool
	// Awaits chooses the objects that must be healthy within the timeout. It is nil for none.
	Awaits  func(cluster.Ref) bool
	Timeout time.Duration
	// Start notes the attempt, and returns the work. That blocks, and runs in another goroutine.
	Start func(helm.Supervisor) func(context.Context) error
}

// An Event is for people and for Alerts.
type Event struct {
	IsFailure, IsWarning bool
	Reason, Message      string
}
