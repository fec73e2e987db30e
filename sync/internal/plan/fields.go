package plan

import (
	"context"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// toleranceOf lets no unknown field pass, since a plan tries only what a change touches. The
// exception is an app that the change mends: its objects are all tried, touched or not.
func (r *dryRun) toleranceOf(n *node) apply.Tolerance {
	if before, live := r.base.nodes[n.Key], r.graph(n.Key); live != nil && (before == nil || before.result == nil) {
		if tolerated := apply.ToleratedIn(live.Status.History); tolerated != nil {
			return apply.Tolerance{Tolerated: tolerated, IsApplied: true}
		}
	}
	return apply.Tolerance{Tolerated: apply.Tolerated{}}
}

// refuseUnasked enters the unknown fields of the objects that get no dry run in their trials.
func (r *dryRun) refuseUnasked(ctx context.Context, group []difference, trials map[string]trial) {
	var objects []kustomize.Object
	ids := map[cluster.Ref]string{}
	for _, d := range group {
		if !d.asks {
			objects = append(objects, *d.after.manifest)
			ids[cluster.RefOf(d.after.manifest.Unstructured)] = d.ref.ID()
		}
	}
	n := group[0].node
	set, err := apply.NewSet(n.App, objects, r.Apply)
	if err != nil {
		return // The validation of the whole render tells of that.
	}
	for ref, refusal := range (apply.Applier{}).CheckFields(ctx, set, r.toleranceOf(n)).Refused {
		t := trials[ids[ref]]
		t.Err = refusal
		trials[ids[ref]] = t
	}
}

// leftUnapplied returns as additions what the changed apps rendered before and have not applied,
// such as the Namespace of a commit that was refused. It comes with the change that mends that.
func (r *dryRun) leftUnapplied(differences []difference) (additions []difference) {
	for _, group := range byApp(differences, func(d difference) bool { return d.asks }) {
		n := group[0].node
		for id, it := range r.itemsOf(n) {
			if _, isApplied := r.applied[id]; !isApplied && it.manifest != nil {
				additions = append(additions, difference{node: n, ref: it.ref, after: it})
			}
		}
	}
	return additions
}
