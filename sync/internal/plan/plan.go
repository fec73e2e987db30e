// Package plan works out what a change to a source's files would do to the
// cluster. It renders, validates, decides and makes dry runs with the controller's own
// functions, and writes nothing.
//
// The change is untrusted. So a plan has no identity that a live app
// lacks, takes values from Git alone, and quotes the API server only about
// objects whose live values anybody who can read the repository knows.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Action is what would happen to an object. The gravest comes first.
type Action int

// The actions.
const (
	Reject Action = iota
	Delete
	// Recreate deletes an object and makes it again, as force does.
	Recreate
	// Clash leaves an object to another app that renders it too.
	Clash
	// TakeOver changes an object that no app of the source has applied.
	TakeOver
	// Abandon leaves in place an object that Git no longer has.
	Abandon
	// Move gives an object to another app, and keeps its UID.
	Move
	Change
	Create
)

// String is the action as a verb.
func (a Action) String() string {
	return [...]string{"reject", "delete", "recreate", "clash", "take-over", "abandon", "move", "change", "create"}[a]
}

// Effect is one line of a plan. All of its text may come from the change.
type Effect struct {
	Action Action
	App    string
	// Object is empty if the effect is on the whole app.
	Object string
	// Other is the app that a moved object comes from, or that keeps one in a clash.
	Other string
	// Replaces is the old output of the generator that makes the object, which is new to the
	// cluster. The old one is deleted, unless it has an effect of its own.
	Replaces string
	// Follows are the generated objects whose new names this one takes up. Diff leaves those out.
	Follows []string
	// HoldsData is set for the deletion of what is hard to get back.
	HoldsData bool
	// Unchecked says why a dry run could not vouch for the object.
	Unchecked string
	// Problem explains a rejection, or a clash that is lost.
	Problem string
	Diff    string
}

// Plan is what a change would do.
type Plan struct {
	// Effects are in the order of their danger.
	Effects []Effect
	// Releases are those that Helm would act on, in the order of their names.
	Releases []Release
	// Unfollowed is what the change may affect beyond those, in the order of the names.
	Unfollowed []Unfollowed
	// LacksDownloads is set if a chart could not be had, so that another try may know more.
	LacksDownloads bool
	// Unseen is what the plan would have looked at, had it the rights.
	Unseen []string
	// Broken counts the apps that cannot be rendered with or without the change.
	Broken int
	// Holds are the deletions that will need an approval, and Approved is set if the
	// change brings one.
	Holds    []Hold
	Approved bool
	// Waits is what the source's Gate will have a merge wait for. It is the caller's to set.
	Waits string
}

// A Hold is the deletions of one app that the prune guard would stop.
type Hold struct {
	App, Why string
	Objects  int
	// First names the first few of them, beginning with those that may carry data.
	First []string
	// NeedsCommand is set if the change's trailer would not release them.
	NeedsCommand bool
}

// Unapproved returns the holds that will stand after the change.
func (p *Plan) Unapproved() []Hold {
	return slices.DeleteFunc(slices.Clone(p.Holds), func(h Hold) bool { return p.Approved && !h.NeedsCommand })
}

// Failure returns the first effect that would make the commit red, or nil.
func (p *Plan) Failure() *Effect {
	if i := slices.IndexFunc(p.Effects, func(e Effect) bool { return e.Problem != "" }); i >= 0 {
		return &p.Effects[i]
	}
	return nil
}

// Fails reports whether applying the change would.
func (p *Plan) Fails() bool { return p.Failure() != nil }

// Summary counts the effects. It has none of the change's text.
func (p *Plan) Summary() string {
	counts := map[Action]int{}
	for _, effect := range p.Effects {
		counts[effect.Action]++
	}
	var parts []string
	for action, words := range []string{"rejected", "to delete", "to recreate", "in a clash", "to take over", "to leave behind", "to move", "to change", "to create"} {
		if n := counts[Action(action)]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", words))
		}
	}
	if acting := slices.DeleteFunc(slices.Clone(p.Releases), func(r Release) bool { return r.Action == NoAction }); len(parts) == 0 && len(acting) > 0 {
		parts = append(parts, fmt.Sprint(len(acting), " to upgrade, with the same objects"))
	}
	summary := strings.Join(parts, ", ")
	if slices.ContainsFunc(p.Holds, func(h Hold) bool { return h.NeedsCommand }) {
		summary += "; deletions will be held until `lockstep approve`"
	} else if len(p.Holds) > 0 && !p.Approved {
		summary += "; deletions will be held without the trailer " + v1alpha1.ApprovalTrailer
	}
	if len(p.Unfollowed) > 0 {
		return fmt.Sprintf("%s; %d not followed", cmp.Or(summary, "Effect unknown"), len(p.Unfollowed))
	}
	return cmp.Or(summary, "No changes")
}

// Live is what the cluster has.
type Live struct {
	Source snapshot.Source
	// Apps are those of all sources.
	Apps []*app.App
	// Repositories are all GitRepositories, of which some may get the source's commits too.
	Repositories []sourcev1.GitRepository
	// ConfinedTo, if set, is the only namespace that the planner has rights in.
	ConfinedTo string
	// Generators are those that Lockstep serves for the apps.
	Generators []generator.Generator
	// KeptGate is set for a rollback. It names the source's Gate, which stays with its rules.
	KeptGate types.NamespacedName
}

// Planner makes the plans of one source. It remembers the renders of the base, so
// a plan builds only what its change touches. It is for one goroutine.
type Planner struct {
	app.Tenancy
	// Kinds have their objects in the files, and Releases in a chart. That is nil to render none.
	Kinds    app.Kinds
	Releases ReleaseKind
	// Downloads is nil to fetch nothing. Snapshots, if set, has the charts that live releases have,
	// and the files that live generators read.
	Downloads   Downloads
	Snapshots   *snapshot.Registry
	ChartLimits artifact.Limits

	// Cluster is nil for a plan that is made offline.
	Cluster *cluster.Cluster
	// API reads the sources of charts, and the shapes of variables and values.
	API          client.Reader
	Apply        apply.Settings
	PruneGuard   decide.Guard
	RenderLimits kustomize.Limits
	// ArtifactLimits bound all that generators make of one state.
	ArtifactLimits artifact.Limits
	// RemoteBases is set if apps may have them.
	RemoteBases bool
	// Rendering, if set, hears of each app as its turn comes.
	Rendering func(types.NamespacedName)

	// latest is the last tree that was made, with the change if there was one.
	base, latest *tree
	// locator and builds are set by [Offline].
	locator *locator
	builds  *sharedBuilds
}

// A job is the making of one plan.
type job struct {
	*Planner
	source       snapshot.Source
	repositories []sourcev1.GitRepository
	confinedTo   string
	keptGate     types.NamespacedName
	// apps are all that are live, and own those of them that use the source or its artifacts.
	apps  []*app.App
	graph app.Graph
	own   map[app.Key]*app.App
	names map[holder]liveNames
	// clusterWide has the kinds that are so by their CRDs in Git.
	clusterWide sets.Set[schema.GroupKind]
	// liveInputs are the sources that the generators of its own live apps read. withoutCommits are the
	// artifacts whose live apps follow no other source.
	liveGenerators             []generator.Generator
	liveInputs, withoutCommits sets.Set[snapshot.Source]
	// rendersSuspended is set to render also the apps that Git suspends.
	rendersSuspended bool
	// resumed are rendered though Git suspends them. See [job.noteResumed].
	resumed sets.Set[app.Key]
	// state has the files of other sources for the tree that is grown next.
	state State
	// capabilities has what templates are told, by whether the cluster could be asked.
	capabilities map[bool]capabilities
	// lacksDownloads is set once one has failed.
	lacksDownloads bool
}

func (p *Planner) newJob(live Live) *job {
	apps := asNamed(live.Apps)
	j := &job{
		Planner: p, source: live.Source, repositories: live.Repositories, confinedTo: live.ConfinedTo, keptGate: live.KeptGate, apps: apps, graph: app.GraphOf(apps),
		liveGenerators: live.Generators, liveInputs: sets.New[snapshot.Source](), withoutCommits: sets.New[snapshot.Source](),
		own: map[app.Key]*app.App{}, names: map[holder]liveNames{}, clusterWide: sets.New[schema.GroupKind](), capabilities: map[bool]capabilities{},
	}
	for _, a := range live.Apps {
		if p.Uses(a, live.Source) && !a.IsDeleted() && (!a.IsRelease() || p.Releases != nil) {
			j.own[a.Key] = j.graph(a.Key)
		}
	}
	j.noteArtifacts(live.Apps)
	return j
}

func (j *job) name(key app.Key) string { return app.Name(key, j.source.Namespace) }

func (p *Planner) isOffline() bool { return p.Cluster == nil }

// applierOf has the app's identity, and writes nothing.
func (j *job) applierOf(n *node) (apply.Applier, error) {
	client, err := j.Cluster.As(n.user)
	if err != nil {
		return apply.Applier{}, err
	}
	client.FieldManager = n.FieldManager()
	history := apply.History{Left: j.withLiveStatus(n.App).Checkpoint().LeftFields}
	return apply.Applier{Settings: j.Apply, Owner: n.Key, Client: client, Clock: clock.RealClock{}, History: history, Sensitive: j.tracer().IsSensitive}, nil
}

// Plan compares two states of the source's files. An error says nothing of the
// change: the cluster could not be asked.
func (p *Planner) Plan(ctx context.Context, live Live, before, after fs.FS) (*Plan, error) {
	j := p.newJob(live)
	base := cmp.Or(p.base, &tree{})
	for hasNewApps := true; hasNewApps; hasNewApps = j.adoptArtifactApps(base) {
		if err := j.readVariableNames(ctx); err != nil {
			return nil, err
		}
		base = j.grow(ctx, before, nil, base)
	}
	merged := j.grow(ctx, after, base, base)
	for j.noteResumed(base, merged) {
		base = j.grow(ctx, before, nil, base)
		merged = j.grow(ctx, after, base, merged)
	}
	if ctx.Err() == nil {
		p.base = base
	}
	j.addReleases(ctx, base, merged)
	p.latest = merged
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}

	plan, err := j.compare(ctx, base, merged)
	if err != nil {
		return nil, err
	}
	plan.Unseen = j.unseen(merged)
	slices.SortStableFunc(plan.Effects, func(a, b Effect) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.App, b.App), cmp.Compare(a.Object, b.Object))
	})
	return plan, nil
}

func (e Effect) rank() int {
	if e.HoldsData {
		return 2*int(e.Action) - 1
	}
	return 2 * int(e.Action)
}
