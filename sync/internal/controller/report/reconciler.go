package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

type reconciler struct {
	Options

	writer *kube.StatusWriter[*v1alpha1.Report]
	states kube.ObjectCache[reportState]
}

// A pass is one reconciliation of one Report.
type pass struct {
	*reconciler
	*reportState

	workingCopy *kube.WorkingCopy[*v1alpha1.Report]
	report      *v1alpha1.Report
	status      *v1alpha1.ReportStatus
	// stored is the status that the cluster has.
	stored *v1alpha1.ReportStatus
	// wakeAt is when a verdict can change with no news.
	wakeAt time.Time
	// originURL is the repository that an OCI artifact says it is from.
	originURL string
}

// Reconcile judges the newest commit, and posts whatever the forge lacks.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	wc, err := r.writer.Open(ctx, req.NamespacedName)
	if apierrors.IsNotFound(err) {
		r.states.Forget(req.NamespacedName)
		metrics.TimeToLive.DeleteLabelValues(req.Namespace, req.Name)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p := &pass{reconciler: r, workingCopy: wc, report: wc.Object, status: &wc.Object.Status}
	p.reportState = r.states.GetOrCreate(wc.Object, func() *reportState {
		return &reportState{culprits: map[string]string{}, mayHavePosted: len(p.status.Commits) > 0}
	})

	p.resume(ctx)
	if !p.report.DeletionTimestamp.IsZero() {
		// One try only: the Provider often goes with the same commit.
		abandon(p.status, "the Report was deleted")
		p.retryNow()
		p.deliver(ctx)
		return reconcile.Result{}, wc.RemoveFinalizer(ctx)
	}
	if err := wc.AddFinalizer(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if err := p.run(ctx); err != nil {
		p.isAccounted = false // What was learnt has not been stored.
		return reconcile.Result{}, err
	}
	return kube.RequeueAt(p.wakeAt, p.backoff.At), nil
}

func (p *pass) run(ctx context.Context) error {
	p.status.ObservedGeneration = p.report.Generation
	if requestedAt, _ := meta.ReconcileAnnotationValue(p.report.Annotations); requestedAt != p.status.LastHandledReconcileAt {
		p.status.LastHandledReconcileAt = requestedAt
		p.retryNow()
	}
	if p.report.Spec.Suspend {
		p.backoff, p.activeSince = kube.Backoff{}, time.Time{}
		return p.save(ctx)
	}
	p.activeSince = kube.Earliest(p.activeSince, time.Now())
	n, err := p.listNeighbours(ctx)
	if err != nil {
		return err
	}
	if err := p.name(ctx, n); err != nil {
		return err
	}

	failure, err := p.judgeSource(ctx, n)
	if err != nil {
		return err
	}
	if p.hasUnposted() && p.backoff.Due(time.Now()) {
		// What is about to be posted is stored first, so that no crash leaves it pending.
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	failure = cmp.Or(p.deliver(ctx), failure)
	trim(p.status, p.archiver(ctx))
	kube.SetReadiness(p.report, failure, postedMessage(p.status))
	return p.saveSoon(ctx)
}

func (p *pass) name(ctx context.Context, n neighbours) error {
	name := p.report.Spec.Context
	if name == "" {
		cluster, err := p.ClusterName(ctx)
		if err != nil {
			return err
		}
		name = n.defaultContext(p.report, cluster)
	}
	if name != p.status.Context && len(p.status.Commits) > 0 {
		p.closePending(ctx, "No verdict: the status is now called "+name)
		p.status.Commits[0].Posted = ""
	}
	p.status.Context = name
	return nil
}

// judgeSource returns why the source has no commit to judge, if that is so.
func (p *pass) judgeSource(ctx context.Context, n neighbours) (*kube.Failure, error) {
	if !sourceOf(p.report).IsGit() {
		return p.judgeOrigin(ctx)
	}
	source, failure := p.Git.LookUp(ctx, p.report.Namespace, p.report.Spec.SourceRef)
	if failure != nil {
		abandon(p.status, "the source is gone")
		return failure, nil
	}
	return nil, p.judge(ctx, source, n)
}

// judge brings the verdicts up to date with the source and its apps.
func (p *pass) judge(ctx context.Context, source *sourcev1.GitRepository, n neighbours) error {
	own := followedSource{Source: snapshot.Git(client.ObjectKeyFromObject(source)), repository: source}
	checkpoint, _ := v1alpha1.ReadCheckpoint(v1alpha1.WithoutSuperseded(source.Status.Conditions)) // The next poll replaces a damaged one.
	g := gate.Among(n.gates.Items, own.NamespacedName)
	defer func(before []string) {
		noteTip(p.status, checkpoint.Refusal)
		noteGate(p.status, g, !slices.Equal(before, applied(p.status)))
	}(applied(p.status))
	entry := p.Snapshots.Entry(own.Source)
	commit := commitOf(entry.Revision)
	if own.revision = entry.Revision; entry.UID != source.UID || commit == "" {
		return nil
	}
	apps, err := p.Apps.List(ctx)
	if err != nil {
		return err
	}
	sources := append([]followedSource{own}, n.twinsOf(source, commit, p.Tenancy.NoCrossNamespaceRefs)...)
	s := survey{Options: p.Options, namespace: p.report.Namespace, sources: sources, commit: commit, now: time.Now()}.of(apps)
	s.frozenCharts = p.findFrozenCharts(ctx, s.own)
	if supersedeUnawaited(p.status); !p.follow(ctx, s) {
		p.wakeAt = p.retry.At
		return nil
	}
	p.assessCurrent(ctx, s, entry.Since)
	return nil
}

// assessCurrent judges the apps at the current commit, and the commits that wait for them.
func (p *pass) assessCurrent(ctx context.Context, s survey, fetchedAt time.Time) {
	if current := p.status.Current(); current.FetchedAt.IsZero() && current.State == v1alpha1.Pending {
		current.FetchedAt = metav1.NewMicroTime(fetchedAt)
	}
	s.releaseMoved(p.status)
	as := assess(p.status, s.observations(ctx), p.culprits, s.now)
	p.wakeAt, p.isAccounted = as.wakeAt, p.isAccounted || !as.awaited
	stamp(p.status, p.stored, time.Now())
}
