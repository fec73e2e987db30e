// Package plan works out what a change to a source's files would do to the
// cluster. It renders as the Kustomizations would, and writes nothing.
//
// The change is untrusted. So a plan has no identity that a live Kustomization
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

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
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

// Effect is one line of a plan. All of its text may come from the change.
type Effect struct {
	Action Action
	App    string
	// Object is empty if the effect is on the whole app.
	Object string
	// Other is the app that a moved object comes from, or that keeps one in a clash.
	Other string
	// HoldsData is set for the deletion of what is hard to get back.
	HoldsData bool
	// Unchecked says why a dry run could not vouch for the object.
	Unchecked string
	// Problem explains a rejection.
	Problem string
	Diff    string
}

// Plan is what a change would do.
type Plan struct {
	// Effects are in the order of their danger.
	Effects []Effect
	// Broken counts the apps that cannot be rendered with or without the change.
	Broken int
	// Holds are the deletions that will need an approval, and Approved is set if the
	// change brings one.
	Holds    []Hold
	Approved bool
}

// A Hold is the deletions of one app that the prune guard would stop.
type Hold struct {
	App, Why string
	Objects  int
}

// Fails reports whether applying the change would.
func (p *Plan) Fails() bool { return len(p.Effects) > 0 && p.Effects[0].Action == Reject }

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
	summary := cmp.Or(strings.Join(parts, ", "), "No changes")
	if len(p.Holds) > 0 && !p.Approved {
		summary += "; deletions will be held without the trailer " + v1alpha1.ApprovalTrailer
	}
	return summary
}

// Live is what the cluster has.
type Live struct {
	Source types.NamespacedName
	// Own are the source's Kustomizations, and All those of any. Neither is changed.
	Own []*kustomizev1.Kustomization
	All map[types.NamespacedName]*kustomizev1.Kustomization
}

// Planner makes the plans of one source. It remembers the renders of the base, so
// a plan builds only what its change touches. It is for one goroutine.
type Planner struct {
	app.Tenancy

	// Cluster is nil for a plan that is made offline.
	Cluster *cluster.Cluster
	// API reads the names of variables, never their values.
	API          client.Reader
	Guard        *apply.Guard
	PruneGuard   prune.Guard
	RenderLimits kustomize.Limits
	// RemoteBases is set if apps may have them.
	RemoteBases bool
	// Rendering, if set, hears of each app as its turn comes.
	Rendering func(types.NamespacedName)

	// latest is the last tree that was made, with the change if there was one.
	base, latest *tree
}

// A job is the making of one plan.
type job struct {
	*Planner

	live  Live
	own   map[types.NamespacedName]*kustomizev1.Kustomization
	names map[holder]liveNames
}

func (p *Planner) newJob(live Live) *job {
	j := &job{Planner: p, live: live, own: map[types.NamespacedName]*kustomizev1.Kustomization{}, names: map[holder]liveNames{}}
	for _, ks := range live.Own {
		j.own[client.ObjectKeyFromObject(ks)] = ks
	}
	return j
}

func (p *Planner) isOffline() bool { return p.Cluster == nil }

// clientOf returns nil offline.
func (p *Planner) clientOf(n *node) (*cluster.Client, error) {
	if p.isOffline() {
		return nil, nil
	}
	return p.Cluster.As(n.user)
}

// isClusterWide is false for a kind of which that is not known.
func (p *Planner) isClusterWide(gvk schema.GroupVersionKind) bool {
	if p.isOffline() {
		return false
	}
	namespaced, err := p.Cluster.Namespaced(gvk)
	return err == nil && !namespaced
}

// Plan compares two states of the source's files. An error says nothing of the
// change: the cluster could not be asked.
func (p *Planner) Plan(ctx context.Context, live Live, before, after fs.FS) (*Plan, error) {
	j := p.newJob(live)
	if err := j.readVariableNames(ctx); err != nil {
		return nil, err
	}
	base := j.grow(ctx, before, nil, cmp.Or(p.base, &tree{}))
	if ctx.Err() == nil {
		p.base = base
	}
	merged := j.grow(ctx, after, base, base)
	p.latest = merged
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}

	plan, err := j.compare(ctx, base, merged)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(plan.Effects, func(a, b Effect) int { return cmp.Compare(a.rank(), b.rank()) })
	return plan, nil
}

func (e Effect) rank() int {
	if e.HoldsData {
		return 2*int(e.Action) - 1
	}
	return 2 * int(e.Action)
}
