package preview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// removalPoll is how often a namespace that is going is looked at.
const removalPoll = 2 * time.Second

// hasNamespace reports whether a pull request has a namespace, or may have.
func (pr *pull) hasNamespace() bool { return pr.Environment != nil && pr.Environment.Namespace != "" }

func (p *pass) namespaceCount() (count int) {
	for _, pr := range p.pulls {
		if pr.hasNamespace() {
			count++
		}
	}
	return count
}

// slotsInUse counts the environments against spec.environment.limit, less those that are
// stuck.
func (p *pass) slotsInUse() (count int) {
	for _, pr := range p.pulls {
		if pr.hasNamespace() && !isStuck(pr.Environment) {
			count++
		}
	}
	return count
}

// isStuck reports whether an environment's namespace has outlasted the timeout of its
// removal. Nothing else gives a message in that phase.
func isStuck(env *v1alpha1.Environment) bool {
	return env.Phase == v1alpha1.Removing && env.Message != ""
}

// removeEnvironment removes an environment that the forge says is unwanted, or whose time is up.
func (p *pass) removeEnvironment(ctx context.Context, pr *pull) error {
	env := pr.Environment
	if env == nil {
		return nil
	}
	unwanted := pr.state == closed || p.preview.Spec.Environment == nil || pr.state == open && !p.wantsEnvironment(pr.request)
	expired := !unwanted && !time.Now().Before(p.expiry(env))
	switch {
	case !pr.hasNamespace() && unwanted:
		*env = v1alpha1.Environment{Phase: v1alpha1.Removed}
		return nil
	case !pr.hasNamespace():
		return nil
	case !unwanted && !expired && env.Phase != v1alpha1.Removing:
		p.wakeBy(p.expiry(env))
		return nil
	}

	*env = v1alpha1.Environment{Phase: v1alpha1.Removing, Namespace: env.Namespace, Commit: env.Commit, DeployedAt: env.DeployedAt}
	pr.deployed = ""
	switch gone, err := p.builder.Remove(ctx, p.preview, pr.Number); {
	case errors.Is(err, environment.ErrStuck):
		env.Message = kube.Shorten(err.Error(), maxMessage)
		return err
	case !gone:
		p.wakeBy(time.Now().Add(removalPoll))
		return err
	case expired:
		env.Phase, env.Namespace = v1alpha1.Expired, ""
	default:
		*env = v1alpha1.Environment{Phase: v1alpha1.Removed}
	}
	return nil
}

func (p *pass) expiry(env *v1alpha1.Environment) time.Time {
	return env.DeployedAt.Add(p.preview.Spec.Environment.Lifetime.Duration)
}

// deploy takes an environment to the newest commit that may go there, and follows it.
func (p *pass) deploy(ctx context.Context, pr *pull) error {
	if pr.state != open || !p.wantsEnvironment(pr.request) || pr.Commit == "" {
		return nil
	}
	if pr.Environment == nil {
		pr.Environment = &v1alpha1.Environment{}
	}
	env := pr.Environment
	if env.Phase == v1alpha1.Removing || env.Phase == v1alpha1.Expired && env.Commit == pr.Commit {
		return nil
	}
	var err error
	if env.WaitingFor, err = p.waitingFor(ctx, pr); env.WaitingFor != "" && (!pr.hasNamespace() || env.Commit == "") {
		env.Phase = v1alpha1.Waiting
		return err
	}
	if env.WaitingFor == "" && (env.Commit != pr.Commit || !pr.hasNamespace()) {
		*env = v1alpha1.Environment{Phase: v1alpha1.Deploying, Namespace: environment.Name(p.preview, pr.Number), Commit: pr.Commit, DeployedAt: metav1.Now().Rfc3339Copy()}
		p.wakeBy(p.expiry(env))
		// The namespace is on record before it exists, so that no crash can leak it.
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	if built, buildErr := p.build(ctx, pr); !built {
		return errors.Join(err, buildErr)
	}
	p.copyAppState(ctx, pr)
	return err
}

// desired describes a pull request's environment, as far as the Preview alone tells.
func (p *pass) desired(pr *pull) environment.Desired {
	return environment.Desired{Preview: p.preview, Number: pr.Number, Commit: pr.Environment.Commit, Labels: p.Shard.LabelsOf(p.preview)}
}

// build makes the environment's objects, if they may be missing or out of date. It reports
// whether they are in place.
func (p *pass) build(ctx context.Context, pr *pull) (bool, error) {
	env, desired := pr.Environment, p.desired(pr)
	desired.Source, desired.Ref, desired.Submodules = p.source, pr.request.HeadRef, p.fetchesSubmodules(ctx, pr)
	requestedAt, _ := meta.ReconcileAnnotationValue(p.preview.Annotations)
	var err error
	if desired.Charts, err = p.charts(ctx); err != nil {
		return false, err
	}
	inputs := fmt.Sprint(env.Commit, p.preview.Generation, p.source.Generation, desired.Submodules, desired.Charts, requestedAt)
	if inputs == pr.deployed && (!p.justListed || env.Phase == v1alpha1.Healthy) {
		return true, nil
	}
	var generation int64
	if desired.Cluster, err = p.builder.PrepareCluster(ctx); err == nil {
		generation, err = p.builder.Build(ctx, desired)
	}
	if p.awaitConfinement(pr, err) {
		pr.deployed = ""
		return false, nil
	}
	if errors.Is(err, environment.ErrNamespaceTaken) {
		env.Namespace = ""
	}
	if err != nil {
		pr.deployed, env.Phase, env.Message = "", v1alpha1.Failed, kube.Shorten(err.Error(), maxMessage)
		return false, err
	}
	if pr.failures > 0 && pr.deployed == "" {
		env.Phase, env.Message = v1alpha1.Deploying, ""
	}
	pr.deployed, pr.isolated, pr.generation, env.URL = inputs, isolationInputs(desired), generation, desired.URL()
	return true, nil
}

// copyAppState copies the state of the environment's app, and of its releases.
func (p *pass) copyAppState(ctx context.Context, pr *pull) {
	env := pr.Environment
	a, err := p.AllApps.Get(ctx, app.ParseName(env.Namespace, p.preview.Namespace))
	if err != nil || a.Generation() < pr.generation {
		env.Phase, env.Message = v1alpha1.Deploying, ""
		return
	}
	state := app.StateOf(a, app.AsLockstep, time.Now())
	if state.Phase == app.Healthy {
		state = p.stateOfReleases(ctx, env, a, state)
	}
	switch p.wakeBy(state.ChangesAt); {
	case state.Phase == app.Healthy:
		env.Phase, env.Message = v1alpha1.Healthy, ""
	case !state.IsFailure():
	case state.Revision == "" && !p.hasFailed(ctx, a.Source.NamespacedName):
		// The cache has the app before its source.
	case env.Phase != v1alpha1.Failed || p.justListed:
		env.Phase, env.Message = v1alpha1.Failed, kube.Shorten(state.Message, maxMessage)
	}
}

func (p *pass) hasFailed(ctx context.Context, key types.NamespacedName) bool {
	var source sourcev1.GitRepository
	return p.Cache.Get(ctx, key, &source) == nil && kube.Current(&source, meta.ReadyCondition).Status == metav1.ConditionFalse
}
