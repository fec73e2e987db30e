package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	// reasonCarriesData is also the prune guard's.
	reasonCarriesData = "CarriesData"

	maxNamedStructures = 3
	setLength          = 12
)

// holdStop keeps the members running, against a clusterSize of 0, until their loss is approved.
func (p *pass) holdStop(ctx context.Context) error {
	running := p.replicas()
	if p.hz.Spec.Size() > 0 || running == 0 {
		return nil
	}
	if p.view.WarmingUp() {
		return lifecycle.ErrNotKnownYet
	}
	if loss := p.lossByStop(ctx); loss != "" && !p.isApproved("stop", "", loss) {
		p.hz.Spec.ClusterSize = &running
	}
	return nil
}

// isApproved reports whether an action may lose data, and otherwise records the hold. An
// approval names the object, its generation and the occasion, so it never fits a later hold.
func (p *pass) isApproved(action, occasion, loss string) bool {
	set := checksum([]byte(p.hz.UID), fmt.Append(nil, p.hz.Generation), []byte(action), []byte(occasion))[:setLength]
	if p.hz.Annotations[v1alpha1.ApprovalAnnotation] == set || p.isDisposable() {
		return true
	}
	if p.held == nil {
		p.hz.Status.HeldSet = set
		p.held = lifecycle.Stall(reasonCarriesData, "Held the %s, as it would lose %s. Approve with `lockstep approve -n %s hazelcast/%s`. Set %s.",
			action, loss, p.hz.Namespace, p.hz.Name, set)
	}
	return false
}

func (p *pass) isDisposable() bool { return p.hz.Annotations[v1alpha1.DisposableAnnotation] == "true" }

// lossByStop says what stopping all members would lose, or is empty. It assumes the worst of
// a member that cannot be asked.
func (p *pass) lossByStop(ctx context.Context) string {
	for _, s := range p.pods.where(memberPod.mayHoldData) {
		switch loss, err := p.lossByStopOf(ctx, s.member.Client); {
		case err != nil:
			return "whatever " + s.pod.Name + " holds, which does not answer"
		case loss != "":
			return loss
		}
	}
	return ""
}

var errNoAnswer = errors.New("the member does not answer")

func (p *pass) lossByStopOf(ctx context.Context, member *client.Client) (string, error) {
	if member == nil {
		return "", errNoAnswer
	}
	structures, err := member.Structures(ctx)
	if err != nil || p.hz.Spec.Persistence != nil {
		return describeLoss(structures, false), err
	}
	// Partitions get their owners at the cluster's first use, which may leave no structure to list.
	// The state alone would not do, since it is up to a second old.
	state, err := member.State(ctx)
	if len(structures) == 0 && state.OwnedPartitions == 0 {
		return "", err
	}
	return "all data", err
}

// lossByRestart says what restarting one member would lose, or is empty. Only a member with
// persistence loses anything: it expects to come back, and so hands nothing over.
func (p *pass) lossByRestart(ctx context.Context) (string, error) {
	serving := p.pods.where(memberPod.serving)
	if p.hz.Spec.Persistence == nil || len(serving) == 0 || p.isDisposable() {
		return "", nil
	}
	structures, err := serving[0].member.Client.Structures(ctx)
	if err != nil {
		return "", fmt.Errorf("listing the data structures on %s: %w", serving[0].pod.Name, err)
	}
	return describeLoss(structures, p.replicas() > 1), nil
}

// describeLoss names the structures that survive neither on disk nor, if others stay, in a backup.
func describeLoss(structures []client.Structure, othersStay bool) string {
	var names []string
	for _, s := range structures {
		if backedUp := s.BackedUp && othersStay; !s.Persisted && !backedUp {
			names = append(names, fmt.Sprintf("%s %.60q", s.Kind, s.Name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	loss := "entries of " + strings.Join(names[:min(len(names), maxNamedStructures)], ", ")
	if more := len(names) - maxNamedStructures; more > 0 {
		loss += fmt.Sprintf(" and %d more", more)
	}
	return loss
}
