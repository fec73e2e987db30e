package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// executorState is what comes of comparing the spec's executors with the members'.
type executorState struct {
	// restartMark goes on the pod template. It changes only when a member has an
	// executor with other settings, and then once for each generation.
	restartMark string
	// stuck is the verdict if that restart has not helped.
	stuck error
}

// addExecutors gives running members the executors that they lack.
func (p *pass) addExecutors(ctx context.Context) (executorState, error) {
	var state executorState
	if p.set != nil {
		state.restartMark = p.set.Spec.Template.Annotations[executorsAnnotation]
	}
	executors := config.LiveOf(&p.hz.Spec)
	var differences []string
	for _, s := range p.pods.where(memberPod.serving) {
		for name, executor := range executors.AllExecutors() {
			fields, err := s.member.Client.Ensure(ctx, name, executor)
			if err != nil {
				return state, fmt.Errorf("adding the executor service %q on %s: %w", name, s.pod.Name, err)
			}
			if len(fields) > 0 {
				differences = append(differences, fmt.Sprintf("%s of %q on %s", strings.Join(fields, ", "), name, s.pod.Name))
			}
		}
	}
	if len(differences) > 0 {
		state.restartMark = fmt.Sprint(p.hz.Generation, "-", checksum(config.Marshal(executors)))
		state.stuck = lifecycle.Stall(reasonExecutorDiffer, "even after a restart, the executor services differ from the spec: %s", slices.Min(differences))
	}
	return state, nil
}
