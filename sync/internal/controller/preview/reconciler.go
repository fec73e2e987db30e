package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview/environment"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

type reconciler struct {
	Options

	api     client.Reader
	crds    crd.Probe
	builder *environment.Builder
	writer  *kube.StatusWriter[*v1alpha1.Preview]
	states  kube.ObjectCache[previewState]
}

// previewState is kept in memory from one pass over a Preview to the next. Losing it costs a
// listing and making the plans again, and changes nothing that is shown.
type previewState struct {
	planner *plan.Planner
	pulls   map[int]*pull
	queue   mergeQueue

	// listedFor identifies the spec, request and revision of the last listing.
	listedFor string
	// sourceRequestedAt is the source's last request to reconcile.
	sourceRequestedAt string
	listAt            time.Time
	listing           kube.Backoff
	failure           *kube.Failure
}

// A pass is one reconciliation of one Preview.
type pass struct {
	*reconciler
	*previewState

	workingCopy *kube.WorkingCopy[*v1alpha1.Preview]
	preview     *v1alpha1.Preview
	wakeAt      time.Time

	// connect sets these.
	clusterName string
	source      *sourcev1.GitRepository
	repository  forge.Repository
	requests    forge.PullRequests

	// justListed is set if this pass has listed the pull requests.
	justListed bool
	// trustedCharts is nil until charts has been asked.
	trustedCharts *environment.Charts
}

// Reconcile runs one pass. It returns an error only if it cannot store the status.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	wc, err := r.writer.Open(ctx, req.NamespacedName)
	if apierrors.IsNotFound(err) {
		r.states.Forget(req.NamespacedName)
		r.Plans.Set(req.NamespacedName, nil)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p := &pass{reconciler: r, workingCopy: wc, preview: wc.Object}
	p.previewState = r.states.GetOrCreate(wc.Object, func() *previewState {
		planner := &plan.Planner{
			Tenancy: r.Tenancy, Cluster: r.Cluster, API: r.api, Kinds: app.Kinds{r.AllApps.Kinds.Of(app.Key{Kind: app.DefaultKind})}, Apply: r.Apply, PruneGuard: r.PruneGuard,
			RenderLimits: r.RenderLimits, RemoteBases: r.RemoteBases != nil,
			Releases: r.Releases, Snapshots: r.Snapshots, ChartLimits: r.DownloadLimits.Chart, ArtifactLimits: r.DownloadLimits.Artifact,
		}
		return &previewState{planner: planner, pulls: map[int]*pull{}}
	})
	step := p.run
	if !p.preview.DeletionTimestamp.IsZero() {
		step = p.finalize
	}
	if err := p.loadState(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if err := step(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return kube.RequeueAt(p.wakeAt), nil
}

func (p *pass) run(ctx context.Context) error {
	if err := p.workingCopy.AddFinalizer(ctx); err != nil {
		return err
	}
	status := &p.preview.Status
	status.ObservedGeneration = p.preview.Generation
	requestedAt, _ := meta.ReconcileAnnotationValue(p.preview.Annotations)
	if p.preview.Spec.Suspend {
		return p.save(ctx)
	}

	failure := p.connect(ctx)
	if failure == nil {
		failure = p.list(ctx, requestedAt)
	} else {
		p.wakeBy(time.Now().Add(min(p.preview.Spec.Interval.Duration, 30*time.Second)))
	}
	if failure == nil {
		if err := p.reconcilePulls(ctx); err != nil {
			return err
		}
		failure = p.queue.failure
	}
	failure = cmp.Or(failure, p.isolateEnvironments(ctx))
	if p.source != nil && p.preview.Spec.Plan != nil && p.branch() == "" {
		failure = &kube.Failure{Reason: "NoBranch", Stalled: true, Err: fmt.Errorf("spec.plan: %s follows no branch, so no merge would change the cluster", p.source.Name)}
	}
	status.LastHandledReconcileAt = requestedAt
	kube.SetReadiness(p.preview, failure, p.summary())
	return p.save(ctx)
}

// reconcilePulls takes every pull request a step further. The quick steps come first, so
// that one slow plan delays no environment.
func (p *pass) reconcilePulls(ctx context.Context) error {
	planning := &planning{pass: p}
	defer planning.close()
	defer p.sharePlans()
	p.updatePlanContext()
	pulls := slices.DeleteFunc(p.sorted(), func(pr *pull) bool { return !p.justListed && !pr.retry.Due(time.Now()) })
	failures := map[*pull]error{}
	take := func(steps ...func(context.Context, *pull) error) error {
		for _, step := range steps {
			for _, pr := range pulls {
				failures[pr] = errors.Join(failures[pr], step(ctx, pr))
			}
			if err := p.save(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	if err := take(p.admit, p.removeEnvironment, p.deploy, planning.markPlanPending); err != nil {
		return err
	}
	planning.planQueue(ctx)
	if err := take(planning.plan, p.updateComment); err != nil {
		return err
	}
	for pr, err := range failures {
		if pr.recordResult(err); p.isDone(pr) {
			delete(p.pulls, pr.Number)
		}
	}
	for _, pr := range p.pulls {
		p.wakeBy(pr.retry.At)
	}
	return nil
}

func (p *pass) connect(ctx context.Context) *kube.Failure {
	source, failure := p.Git.LookUp(ctx, p.preview.Namespace, p.preview.Spec.SourceRef)
	if p.source = source; failure != nil {
		return failure
	}
	return p.connectForge(ctx)
}

func (p *pass) connectForge(ctx context.Context) *kube.Failure {
	found, failure := provider.LookUpForge(ctx, p.Cache, p.preview.Namespace, p.preview.Spec.ProviderRef)
	if failure != nil {
		return failure
	}
	var err error
	if p.clusterName, err = p.ClusterName(ctx); err == nil {
		p.repository, err = p.Providers.Open(ctx, found, provider.Routine)
	}
	if err != nil {
		return &kube.Failure{Reason: provider.ForgeFailedReason, Err: err}
	}
	var ok bool
	if p.requests, ok = p.repository.(forge.PullRequests); !ok {
		return &kube.Failure{Reason: kube.UnsupportedFieldReason, Stalled: true, Err: fmt.Errorf("spec.providerRef: the pull requests of %s are not supported", found.Spec.Type)}
	}
	return nil
}

// branch is the one that the source follows, or "".
func (p *pass) branch() string { return gitrepo.Ref(p.source).FollowedBranch() }

// finalize removes every environment before it lets the Preview go, unless that goes with its CRD.
func (p *pass) finalize(ctx context.Context) error {
	if !slices.Contains(p.preview.Finalizers, kube.Finalizer) {
		return nil
	}
	if goesWithCRD, err := p.crds.GoesWithCRD(ctx, p.preview); err != nil {
		return err
	} else if goesWithCRD {
		return p.crds.Orphan(ctx, p.preview, func(finalizer string) bool { return finalizer == kube.Finalizer })
	}
	var errs []error
	for _, pr := range p.sorted() {
		pr.state = closed
		errs = append(errs, p.removeEnvironment(ctx, pr))
	}
	if p.namespaceCount() > 0 {
		return errors.Join(append(errs, p.save(ctx))...)
	}
	// One try only: the Provider often goes with the same commit.
	if p.connectForge(ctx) == nil {
		for _, pr := range p.sorted() {
			_, _ = p.withdrawPlan(ctx, pr), p.updateComment(ctx, pr)
		}
	}
	return p.workingCopy.RemoveFinalizer(ctx)
}

func (p *pass) wakeBy(at time.Time) { p.wakeAt = kube.Earliest(p.wakeAt, at) }

func (p *pass) summary() string {
	summary := fmt.Sprintf("Pull requests: %d, environments: %d", len(p.pulls), p.namespaceCount())
	for _, pr := range p.sorted() {
		if pr.Error != "" {
			return fmt.Sprintf("%s; #%d: %s", summary, pr.Number, pr.Error)
		}
	}
	return summary
}
