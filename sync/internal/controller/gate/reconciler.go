package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const invalidGateReason = "InvalidGate"

type reconciler struct {
	Options

	client client.Client
	writer *kube.StatusWriter[*v1alpha1.Gate]
	polls  kube.ObjectCache[poll]
}

// A pass is one reconciliation of one Gate.
type pass struct {
	*reconciler

	workingCopy *kube.WorkingCopy[*v1alpha1.Gate]
	gate        *v1alpha1.Gate
	status      *v1alpha1.GateStatus
	poll        *poll
	source      *sourcev1.GitRepository
	// report is nil if the source has none.
	report *v1alpha1.Report
	// successor is the Gate to which one with no rules has given way.
	successor string
}

// Reconcile returns an error only if it cannot read or write the cluster.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	wc, err := r.writer.Open(ctx, req.NamespacedName)
	if apierrors.IsNotFound(err) {
		r.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	p := &pass{reconciler: r, workingCopy: wc, gate: wc.Object, status: &wc.Object.Status}
	var failure *kube.Failure
	if p.source, failure = r.Git.LookUp(ctx, req.Namespace, p.gate.Spec.SourceRef); failure == nil && !r.Shard.Has(p.source) {
		r.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	}
	p.poll = r.polls.GetOrCreate(p.gate, func() *poll { return &poll{} })
	if failure == nil {
		failure, err = p.run(ctx)
	}
	if err == nil && ctx.Err() == nil {
		p.status.ObservedGeneration = p.gate.Generation
		p.status.LastHandledReconcileAt, _ = meta.ReconcileAnnotationValue(p.gate.Annotations)
		kube.SetReadiness(p.gate, failure, p.summary())
		err = p.save(ctx)
	}
	if err != nil {
		*p.poll = poll{} // What it found has not been stored.
		return reconcile.Result{}, err
	}
	return kube.RequeueAt(p.poll.next), nil
}

func (p *pass) summary() string {
	if p.successor != "" {
		return "The Gate " + p.successor + " has taken its place, so it can be deleted"
	}
	return gate.Summarize(*p.status)
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.polls.Forget(key)
	metrics.GateWaitingSince.DeleteLabelValues(key.Namespace, key.Name)
	metrics.GateRolledBack.DeleteLabelValues(key.Namespace, key.Name)
}

func (p *pass) run(ctx context.Context) (*kube.Failure, error) {
	if p.BesideSourceController {
		p.status.Followed = ""
	} else if p.status.Followed == "" {
		p.status.Followed = gate.FollowedAtFirst(p.source)
	}
	if failure, err := p.checkSource(ctx); failure != nil || err != nil || p.successor != "" {
		*p.poll, p.status.Waiting = poll{}, nil
		return failure, err
	}
	if err := p.findReport(ctx); err != nil {
		return nil, err
	}
	if err := p.inherit(ctx); err != nil {
		return nil, err
	}
	p.answerRequest(ctx)
	failure := p.rollBackIfDue()
	// A rollback must not wait for the forge.
	if err := p.save(ctx); err != nil {
		return nil, err
	}
	p.pollIfDue(ctx)
	return cmp.Or(p.checkWindows(), p.poll.failure, failure), nil
}

func (p *pass) checkWindows() *kube.Failure {
	if _, err := gate.ParseWindows(p.gate.Spec.Windows); err != nil {
		return &kube.Failure{Reason: invalidGateReason, Stalled: true, Err: err}
	}
	return nil
}

// checkSource returns why the Gate has no say in its source, if that is so.
func (p *pass) checkSource(ctx context.Context) (*kube.Failure, error) {
	chosen, err := gate.Of(ctx, p.client, gate.SourceOf(p.gate))
	var problem error
	switch {
	case err != nil:
		return nil, err
	case p.BesideSourceController:
		problem = errors.New("the GitRepositories are left to Flux's source-controller, which publishes every commit")
	case chosen != nil && chosen.UID != p.gate.UID && !gate.HasRules(p.gate.Spec):
		p.status.Admitted, p.successor = v1alpha1.Admission{}, chosen.Name
		return nil, nil
	case chosen != nil && chosen.UID != p.gate.UID:
		// If its turn comes again, it begins with what the source has then.
		p.status.Admitted, problem = v1alpha1.Admission{}, fmt.Errorf("spec.sourceRef: %s has the Gate %s already", p.source.Name, chosen.Name)
	case p.branch() == "":
		problem = fmt.Errorf("spec.sourceRef: %s follows no branch, and stays at its commit for as long as it has a Gate", p.source.Name)
	default:
		return nil, nil
	}
	return &kube.Failure{Reason: invalidGateReason, Stalled: true, Err: problem}, nil
}

func (p *pass) branch() string { return gitrepo.Ref(p.source).FollowedBranch() }

func (p *pass) findReport(ctx context.Context) error {
	var reports v1alpha1.ReportList
	err := p.client.List(ctx, &reports, client.InNamespace(p.gate.Namespace), client.UnsafeDisableDeepCopy)
	p.report = reports.OfGitRepository(gate.SourceOf(p.gate))
	return err
}

// inherit takes the source's commit, until the Gate has admitted one. A poll that was under way when
// the Gate came may still change that. A rollback by the Gate that it replaces goes on.
func (p *pass) inherit(ctx context.Context) error {
	if admitted := p.status.Admitted; p.source.Status.Artifact == nil || admitted.Commit != "" && admitted.Reason != v1alpha1.Inherited {
		return nil
	}
	var gates v1alpha1.GateList
	if err := p.client.List(ctx, &gates, client.InNamespace(p.gate.Namespace)); err != nil {
		return err
	}
	if revision, err := git.ParseRevision(p.source.Status.Artifact.Revision); err == nil && revision.Commit.String() != p.status.Admitted.Commit {
		gate.Admit(p.status, revision.Commit.String(), v1alpha1.Inherited, "", time.Now())
	}
	for _, other := range gates.Items {
		if last := other.Status.Overrides; gate.SourceOf(&other) == gate.SourceOf(p.gate) && len(last) > 0 && last[0].Commit == p.status.Admitted.Commit {
			p.status.Admitted, p.status.Undone, p.status.Overrides = last[0], other.Status.Undone, last
		}
	}
	return nil
}

// save stores the status, which lets the source publish what it admits.
func (p *pass) save(ctx context.Context) error {
	was, is := p.workingCopy.Saved().Status.Admitted, p.status.Admitted
	isNew, isRollback := was.Commit != is.Commit, is.Reason == v1alpha1.RolledBack
	if isNew && (isRollback || was.Reason == v1alpha1.RolledBack) {
		if err := p.protect(ctx, isRollback); err != nil {
			return err
		}
	}
	if err := p.workingCopy.Save(ctx); err != nil {
		return err
	}
	if isNew && is.Commit != "" {
		eventType := corev1.EventTypeNormal
		if isRollback {
			eventType = corev1.EventTypeWarning
		}
		p.Events.Event(p.gate, eventType, string(is.Reason), gate.DescribeAdmission(is))
		log.FromContext(ctx).Info(gate.DescribeAdmission(is))
	}
	p.measure()
	return nil
}

func (p *pass) measure() {
	if waiting := p.status.Waiting; len(waiting) > 0 {
		metrics.GateWaitingSince.WithLabelValues(p.gate.Namespace, p.gate.Name).Set(float64(waiting[len(waiting)-1].Since.Unix()))
	} else {
		metrics.GateWaitingSince.DeleteLabelValues(p.gate.Namespace, p.gate.Name)
	}
	if admitted := p.status.Admitted; gate.IsRolledBack(p.status) {
		metrics.GateRolledBack.WithLabelValues(p.gate.Namespace, p.gate.Name).Set(float64(admitted.At.Unix()))
	} else {
		metrics.GateRolledBack.DeleteLabelValues(p.gate.Namespace, p.gate.Name)
	}
}
