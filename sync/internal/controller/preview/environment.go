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

// How often a namespace that is going, and a quota that is coming, are looked at.
const (
	removalPoll = 2 * time.Second
	quotaPoll   = 200 * time.Millisecond
)

// occupies reports whether a pull request has a namespace, or may have.
func (pr *pull) occupies() bool { return pr.Environment != nil && pr.Environment.Namespace != "" }

func (p *pass) occupied() (count int) {
	for _, pr := range p.pulls {
		if pr.occupies() {
			count++
		}
	}
	return count
}

// places counts against the limit all but the namespaces that will not go.
func (p *pass) places() (count int) {
	for _, pr := range p.pulls {
		if pr.occupies() && (pr.Environment.Phase != v1alpha1.Removing || pr.Environment.Message == "") {
			count++
		}
	}
	return count
}

// retire removes an environment that the forge says is unwanted, or whose time is up.
func (p *pass) retire(ctx context.Context, pr *pull) error {
	env := pr.Environment
	if env == nil {
		return nil
	}
	unwanted := pr.standing == closed || p.preview.Spec.Environment == nil || pr.standing == open && !p.wantsEnvironment(pr.request)
	expired := !unwanted && !time.Now().Before(p.expiry(env))
	switch {
	case !pr.occupies() && unwanted:
		*env = v1alpha1.Environment{Phase: v1alpha1.Removed}
		return nil
	case !pr.occupies():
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
	if pr.standing != open || !p.wantsEnvironment(pr.request) || pr.Commit == "" {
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
	if env.WaitingFor, err = p.obstacle(ctx, pr); env.WaitingFor != "" && (!pr.occupies() || env.Commit == "") {
		env.Phase = v1alpha1.Waiting
		return err
	}
	if env.WaitingFor == "" && (env.Commit != pr.Commit || !pr.occupies()) {
		*env = v1alpha1.Environment{Phase: v1alpha1.Deploying, Namespace: environment.Name(p.preview, pr.Number), Commit: pr.Commit, DeployedAt: metav1.Now().Rfc3339Copy()}
		p.wakeBy(p.expiry(env))
		// The namespace is on record before it exists, so that no crash can leak it.
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	if buildErr := p.build(ctx, pr); errors.Is(buildErr, environment.ErrQuotaPending) {
		p.wakeBy(time.Now().Add(quotaPoll))
		return err
	} else if buildErr != nil {
		return errors.Join(err, buildErr)
	}
	p.follow(ctx, pr)
	return err
}

// build makes the environment's objects, if they may be missing or out of date.
func (p *pass) build(ctx context.Context, pr *pull) error {
	env := pr.Environment
	requestedAt, _ := meta.ReconcileAnnotationValue(p.preview.Annotations)
	purpose := fmt.Sprint(env.Commit, p.preview.Generation, p.source.Generation, requestedAt)
	if purpose == pr.deployed && (!p.fresh || env.Phase == v1alpha1.Healthy) {
		return nil
	}
	wish := environment.Wish{Preview: p.preview, Source: p.source, Number: pr.Number, Commit: env.Commit, Ref: pr.request.HeadRef, Labels: p.Shard.LabelsOf(p.preview)}
	generation, err := p.builder.Build(ctx, wish)
	if errors.Is(err, environment.ErrQuotaPending) {
		pr.deployed = ""
		return err
	}
	if errors.Is(err, environment.ErrNamespaceTaken) {
		env.Namespace = ""
	}
	if err != nil {
		pr.deployed, env.Phase, env.Message = "", v1alpha1.Failed, kube.Shorten(err.Error(), maxMessage)
		return err
	}
	if pr.failures > 0 && pr.deployed == "" {
		env.Phase, env.Message = v1alpha1.Deploying, ""
	}
	pr.deployed, pr.generation, env.URL = purpose, generation, wish.URL()
	return nil
}

// follow copies the state of the environment's app.
func (p *pass) follow(ctx context.Context, pr *pull) {
	env := pr.Environment
	a, err := p.Apps.Get(ctx, app.ParseName(env.Namespace, p.preview.Namespace))
	if err != nil || a.Generation() < pr.generation {
		env.Phase, env.Message = v1alpha1.Deploying, ""
		return
	}
	state := app.StateOf(a, app.AsLockstep, time.Now())
	switch p.wakeBy(state.ChangesAt); {
	case state.Phase == app.Healthy:
		env.Phase, env.Message = v1alpha1.Healthy, ""
	case !state.IsFailure():
	case state.Revision == "" && !p.hasFailed(ctx, a.Source.NamespacedName):
		// The cache has the app before its source.
	case env.Phase != v1alpha1.Failed || p.fresh:
		env.Phase, env.Message = v1alpha1.Failed, kube.Shorten(state.Message, maxMessage)
	}
}

func (p *pass) hasFailed(ctx context.Context, key types.NamespacedName) bool {
	var source sourcev1.GitRepository
	return p.Cache.Get(ctx, key, &source) == nil && kube.Current(&source, meta.ReadyCondition).Status == metav1.ConditionFalse
}
