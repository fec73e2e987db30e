package preview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// How often a quota or an admission policy that is coming into force is looked at, and for
// how long that is no failure.
const (
	confinementPoll    = 200 * time.Millisecond
	confinementTimeout = time.Minute
)

// isolateEnvironments keeps every environment isolated. That includes those that no
// deployment reaches, as while the forge is down.
func (p *pass) isolateEnvironments(ctx context.Context) *kube.Failure {
	if p.preview.Spec.Environment == nil || p.namespaceCount() == 0 {
		return nil
	}
	cluster, err := p.builder.PrepareCluster(ctx)
	p.wakeBy(time.Now().Add(environment.ClusterInterval))
	if err == nil {
		for _, pr := range p.sorted() {
			err = errors.Join(err, p.isolate(ctx, pr, cluster))
		}
	}
	if err != nil {
		return &kube.Failure{Reason: "IsolationFailed", Err: err}
	}
	return nil
}

func (p *pass) isolate(ctx context.Context, pr *pull, cluster environment.Cluster) error {
	if !pr.hasNamespace() || pr.Environment.Phase == v1alpha1.Removing {
		return nil
	}
	desired := p.desired(pr)
	charts, err := p.charts(ctx)
	if err != nil {
		return err
	}
	desired.Cluster, desired.Charts = cluster, charts
	inputs := isolationInputs(desired)
	if inputs == pr.isolated {
		return nil
	}
	switch err := p.builder.Isolate(ctx, desired); {
	case p.awaitConfinement(pr, err):
	case err != nil:
		return fmt.Errorf("isolating %s: %w", pr.Environment.Namespace, err)
	default:
		pr.isolated = inputs
	}
	return nil
}

// isolationInputs identifies all that an environment's isolation is made from.
func isolationInputs(d environment.Desired) string {
	requestedAt, _ := meta.ReconcileAnnotationValue(d.Preview.Annotations)
	return fmt.Sprint(d.Commit, d.Preview.Generation, d.Cluster, d.Charts, requestedAt)
}

// awaitConfinement reports whether an error only says that what confines an environment is
// about to come into force, and then has the Preview look again soon.
func (p *pass) awaitConfinement(pr *pull, err error) bool {
	if !errors.Is(err, environment.ErrPending) {
		pr.pendingSince = time.Time{}
		return false
	}
	if pr.pendingSince.IsZero() {
		pr.pendingSince = time.Now()
	}
	if time.Since(pr.pendingSince) > confinementTimeout {
		return false
	}
	p.wakeBy(time.Now().Add(confinementPoll))
	return true
}
