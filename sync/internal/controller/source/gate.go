package source

import (
	"context"
	"fmt"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// admittedRef returns what a source follows or, if it has a Gate, the commit that this has admitted.
func (r *reconciler) admittedRef(ctx context.Context, source *sourcev1.GitRepository) (remote.Ref, error) {
	ref := gitrepo.Ref(source)
	g, err := gate.Of(ctx, r.Git.Gates, client.ObjectKeyFromObject(source))
	if err != nil || g == nil {
		return ref, err
	}
	admitted, hasArtifact := g.Status.Admitted, source.Status.Artifact != nil
	switch isChosen := admitted.Commit != "" && ref.FollowedBranch() != ""; {
	case isChosen && (admitted.Reason != v1alpha1.Inherited || !hasArtifact):
		return remote.Ref{Commit: admitted.Commit, Name: ref.Name, Branch: ref.FollowedBranch()}, nil
	case hasArtifact:
		return pinned(source)
	default:
		return ref, reasonedError{failure{sourcev1.FetchFailedCondition, v1alpha1.AwaitingGateReason, false}, fmt.Errorf("the Gate %s has admitted no commit yet", g.Name)}
	}
}

func sourceOfGate(_ context.Context, obj client.Object) []ctrl.Request {
	if g, isGate := obj.(*v1alpha1.Gate); isGate {
		return []ctrl.Request{{NamespacedName: gate.SourceOf(g)}}
	}
	return nil
}

func admitsAnother(e event.UpdateEvent) bool {
	before, wasGate := e.ObjectOld.(*v1alpha1.Gate)
	after, isGate := e.ObjectNew.(*v1alpha1.Gate)
	return wasGate && isGate && (before.Status.Admitted.Commit != after.Status.Admitted.Commit || before.Generation != after.Generation)
}
