package report

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// maxConcerns is how many changed paths are worth holding against what each app reads.
const maxConcerns = 200

// A step is one commit, and what it does to the commit before.
type step struct {
	commit string
	// affected has the apps' names, and removed those of them that the commit does not have.
	affected, removed []string
	// resumed has the apps that it waits for and does not change: those that it takes `suspend` off, and
	// those that still have an object which it deletes.
	resumed []string
	// approves is set if it is skipped, and has the trailer that ends a hold.
	approves bool
	// refusal is why the source could not have taken the commit. Its changes then count for the next.
	refusal string
}

// A tracer learns from Git which apps some commits affect. The apps themselves say that only of
// a commit at which each has had its turn.
type tracer struct {
	survey
	history *git.History
	// planner remembers the last renders.
	planner *plan.Planner
}

// skipped returns the newest known commit that the tip has come from, and the commits between the two,
// oldest first. If there is none, there is no telling which commits are new, and the tip stands for all.
func (t tracer) skipped(ctx context.Context, known []string, tip string) (from string, commits []string, _ error) {
	isKnown := func(commit plumbing.Hash) bool {
		if slices.Contains(known, commit.String()) {
			from = commit.String()
		}
		return from != ""
	}
	passed, err := t.history.Since(ctx, plumbing.NewHash(tip), isKnown, maxSkipped+1)
	if err != nil || from == "" {
		return "", nil, err
	}
	for _, commit := range slices.Backward(passed) {
		commits = append(commits, commit.String())
	}
	return from, commits, nil
}

// readTrailers notes which of some steps have one.
func (t tracer) readTrailers(ctx context.Context, steps []step) (err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		steps[i].approves, err = t.history.Says(ctx, plumbing.NewHash(steps[i].commit), decide.Approves)
	}
	return err
}

// trace adds to some steps, of which the first follows a base. All sources are rendered together,
// since an app of one may read the variables that an app of another applies.
func (t tracer) trace(ctx context.Context, base string, steps []step) error {
	states, span := make([]plan.State, len(steps)+1), span{versions: sets.New(base), paths: sets.New[string]()}
	for i := range states {
		states[i] = plan.State{}
	}
	var read []*files.FS
	for _, followed := range t.sources {
		checkouts, err := t.checkOut(ctx, followed, base, steps)
		if err != nil {
			return err
		}
		read = append(read, checkouts...)
		for i, checkout := range checkouts {
			if states[i][followed.Source] = t.withBases(checkout); i > 0 {
				span.add(steps[i-1].commit, checkouts[i-1], checkout)
			}
		}
	}
	err := t.compare(ctx, states, span, steps)
	if slices.ContainsFunc(read, (*files.FS).IsDamaged) {
		// An app whose files cannot be read would count as changed. The next history has a new store.
		return store.ErrDamaged
	}
	return err
}

// leaveToMerged takes from a merge of the last applied commit, as `git pull` makes, the apps that it has
// just as that commit has them. To bring a change along is not to replace it.
func (t tracer) leaveToMerged(ctx context.Context, applied string, steps []step) error {
	for i := range steps {
		isMerge, err := t.history.Merges(ctx, plumbing.NewHash(steps[i].commit), plumbing.NewHash(applied))
		if err != nil {
			return err
		} else if !isMerge {
			continue
		}
		sinceApplied := []step{{commit: steps[i].commit}}
		if err := t.trace(ctx, applied, sinceApplied); err != nil {
			return err
		}
		// It does replace what the commits before it have made of an app.
		changes := slices.Concat(sinceApplied, steps[:i])
		steps[i].affected = slices.DeleteFunc(steps[i].affected, func(name string) bool { return !anyAffects(changes, name) })
	}
	return nil
}

func anyAffects(steps []step, name string) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return slices.Contains(s.affected, name) })
}

// compare gives each step the apps that its state renders otherwise than the state before.
func (t tracer) compare(ctx context.Context, states []plan.State, span span, steps []step) error {
	isConcerned := func(a *app.App) bool { return t.mayDifferIn(a, span) }
	impacts, err := t.planner.Affected(ctx, plan.Live{Source: t.sources[0].Source, Apps: t.apps, Generators: t.Apps.Generators(ctx, t.own)}, isConcerned, states)
	for i, impact := range impacts {
		s := &steps[i]
		s.affected, s.removed = t.appendNames(s.affected, impact.Apps), t.appendNames(s.removed, impact.Removed)
		s.resumed = t.appendNames(s.resumed, slices.Concat(impact.Resumed, impact.FormerOwners))
	}
	return err
}

func (t tracer) appendNames(names []string, keys []app.Key) []string {
	for _, key := range keys {
		names = append(names, app.Name(key, t.namespace))
	}
	return names
}

// checkOut returns a source's files at a base and at each step. A step that the source could not
// have taken gets a refusal, and the files of the one before.
func (t tracer) checkOut(ctx context.Context, followed followedSource, base string, steps []step) ([]*files.FS, error) {
	opts, _, err := t.Git.CheckoutOptions(ctx, followed.repository, gitrepo.Observed(followed.repository))
	if err != nil {
		return nil, err
	}
	first, err := t.history.Files(ctx, plumbing.NewHash(base), opts)
	if err != nil {
		return nil, err
	}
	checkouts := []*files.FS{first}
	for i := range steps {
		next, err := t.history.Files(ctx, plumbing.NewHash(steps[i].commit), opts)
		if errors.Is(err, limit.ErrExceeded) && i < len(steps)-1 {
			next, steps[i].refusal = checkouts[i], err.Error()
		} else if err != nil {
			return nil, err
		}
		checkouts = append(checkouts, next)
	}
	return checkouts, nil
}

func (t tracer) withBases(own *files.FS) fs.FS {
	if t.RemoteBases == nil {
		return own
	}
	return t.RemoteBases.WithKnownBases(own)
}

// A span is some commits in a row, and the paths at which any two of them differ.
type span struct {
	// versions are the commits, or the revisions of OCI artifacts.
	versions, paths sets.Set[string]
	// isWide is set if there are too many paths to list.
	isWide bool
}

func (s *span) add(version string, before, after *files.FS) {
	if s.versions.Insert(version); before.Digest() != after.Digest() {
		paths := after.VisibleChangesSince(before, maxConcerns)
		s.paths.Insert(paths...)
		s.isWide = s.isWide || paths == nil
	}
}

// mayDifferIn is false for an app that has rendered one of a span's commits, and read none of its
// paths. A parent must also have its children as that commit declares them.
func (t tracer) mayDifferIn(a *app.App, s span) bool {
	revision, inputs := t.Board.InputsOf(a)
	if s.isWide || !s.versions.HasAny(commitOf(revision), revision) || t.mayLackChildren(a, revision) {
		return true
	}
	for path := range s.paths {
		if inputs.Concern(path) {
			return true
		}
	}
	return false
}

// mayLackChildren is true of a parent that has yet to apply a revision, or has lost a child since.
// Only its render tells of those apps then.
func (t tracer) mayLackChildren(a *app.App, revision string) bool {
	for _, ref := range t.Board.ObjectsOf(a.Key) {
		if key, isApp := a.Child(ref); isApp {
			if child := t.graph(key); child == nil || child.IsDeleted() || a.IsApplying() || a.Status.LastAppliedRevision != revision {
				return true
			}
		}
	}
	return false
}
