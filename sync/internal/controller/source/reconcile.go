package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

type workingCopy = kube.WorkingCopy[*sourcev1.GitRepository]

type reconciler struct {
	Options

	sources  *kube.StatusWriter[*sourcev1.GitRepository]
	hosts    *hostSlots
	schedule *schedule
}

// owner names a source by its UID, so that one made again under the same name
// inherits nothing.
func owner(source *sourcev1.GitRepository) git.Owner { return git.Owner(source.UID) }

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName
	wc, err := r.sources.Open(ctx, key)
	switch {
	case apierrors.IsNotFound(err):
		r.forget(key)
		return ctrl.Result{}, nil
	case err != nil:
		return ctrl.Result{}, err
	case !r.owns(wc.Object):
		if err = r.followGit(ctx, wc.Object); err == nil {
			r.schedule.forget(key)
			return ctrl.Result{}, nil
		}
	case !wc.Object.DeletionTimestamp.IsZero():
		r.forget(key)
		// The sweeper makes up for a failed release, so it holds nothing up.
		return ctrl.Result{}, errors.Join(r.Git.Mirrors.Release(owner(wc.Object)), wc.RemoveFinalizer(ctx))
	default:
		if err := wc.AddFinalizer(ctx); err != nil {
			return ctrl.Result{}, err
		}
		err = r.reconcile(ctx, wc)
	}
	// Returning the error would leave the delay to a backoff that knows no interval.
	if err != nil && !isRetryLater(err) && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Reconciliation failed")
	}
	return ctrl.Result{RequeueAfter: r.schedule.after(err, key, wc.Object.Spec.Interval.Duration)}, nil
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.Snapshots.Delete(snapshot.Git(key))
	r.schedule.forget(key)
	metrics.LastGoodPoll.DeleteLabelValues(key.Namespace, key.Name)
	if r.Storage != nil {
		_ = r.Storage.Clear(storagePath(key)) // A leftover only costs space.
	}
}

func (r *reconciler) reconcile(ctx context.Context, wc *workingCopy) error {
	source := wc.Object
	stored := r.restore(ctx, source)
	if !source.Spec.Suspend {
		lastGood := metrics.LastGoodPoll.WithLabelValues(source.Namespace, source.Name)
		ref, err := r.admittedRef(ctx, source)
		if err != nil {
			return r.fail(ctx, wc, err)
		}
		if err = r.poll(ctx, wc, ref, gitrepo.Desired(source)); err == nil {
			lastGood.SetToCurrentTime()
		}
		return err
	}
	metrics.LastGoodPoll.DeleteLabelValues(source.Namespace, source.Name)
	if source.Status.Artifact == nil || stored && gitrepo.IsStored(source) && r.isServed(source.Status.Artifact) {
		source.Status.ObservedGeneration = source.Generation
		return wc.Save(ctx)
	}
	// A suspended source stays at its revision, also if its mirror is lost and must be
	// fetched again.
	ref, err := pinned(source)
	if err != nil {
		return r.fail(ctx, wc, err)
	}
	return r.poll(ctx, wc, ref, gitrepo.Observed(source))
}

// pinned selects the commit of a source's artifact.
func pinned(source *sourcev1.GitRepository) (remote.Ref, error) {
	revision, err := git.ParseRevision(source.Status.Artifact.Revision)
	return remote.Ref{Commit: revision.Commit.String(), Name: revision.Label}, err
}

// restore publishes the artifact in the status from disk, and reports whether it
// could. It comes before any use of the network, which may hang.
func (r *reconciler) restore(ctx context.Context, source *sourcev1.GitRepository) bool {
	artifact := source.Status.Artifact
	if artifact == nil {
		return false
	}
	revision, revisionErr := git.ParseRevision(artifact.Revision)
	opts, _, optsErr := r.Git.CheckoutOptions(ctx, source, gitrepo.Observed(source))
	if snap, ok := r.Snapshots.Current(source); ok && len(opts.Includes) > 0 {
		// What it includes may have moved on, and the files could not be made again.
		return isArtifactOf(artifact, snap.Revision, snap.Digest)
	}
	if revisionErr != nil || optsErr != nil {
		return false
	}
	checkout, err := r.Git.Mirrors.Restore(owner(source), revision, opts)
	if err != nil || !isArtifactOf(artifact, artifact.Revision, checkout.Files.Digest()) {
		return false
	}
	r.publish(source, checkout)
	return true
}

func (r *reconciler) poll(ctx context.Context, wc *workingCopy, ref remote.Ref, selection gitrepo.Selection) error {
	source := wc.Object
	got, err := r.fetch(ctx, source, ref, selection)
	var signers string
	if err == nil && !source.Spec.Suspend {
		if signers, err = r.verify(ctx, source, got.Checkout); err != nil {
			err = &git.CommitError{Commit: got.Revision.Commit, Err: err}
		}
	}
	sameRevision := func(a, b *meta.Artifact) bool { return a.HasRevision(b.Revision) }
	if err == nil && source.Spec.Suspend && !slices.EqualFunc(source.Status.IncludedArtifacts, got.included, sameRevision) {
		err = fmt.Errorf("%w: the source is suspended, and what it included has moved on; resume it", git.ErrInclude)
	}
	var isNew bool
	if err == nil {
		isNew, err = r.setArtifact(source, got.Checkout)
	}
	if isRetryLater(err) {
		return err
	} else if err != nil {
		return r.fail(ctx, wc, err)
	}

	selection.Record(&source.Status)
	source.Status.IncludedArtifacts = got.included
	recovered := markReady(source, signers)
	acknowledgeRequest(source)
	// The status comes first: a restart goes on from it, and must not find an
	// older commit there than the cluster has been given.
	if err := wc.Save(ctx); err != nil {
		return err
	}
	r.publish(source, got.Checkout)
	if isNew || recovered {
		r.recordArtifactEvent(ctx, source, got.Checkout, isNew)
	}
	return r.Git.Mirrors.Keep(owner(source), got.Checkout)
}

// fetched is a checkout, and the artifacts that it includes.
type fetched struct {
	*git.Checkout

	included []*meta.Artifact
}

func (r *reconciler) fetch(ctx context.Context, source *sourcev1.GitRepository, ref remote.Ref, selection gitrepo.Selection) (got fetched, err error) {
	url, err := remote.ParseURL(source.Spec.URL)
	if err := errors.Join(err, ref.Validate()); err != nil {
		return got, err
	}
	query := git.Query{Ref: ref, WithTag: source.Spec.Verification != nil && source.Spec.Verification.VerifyTag()}
	if query.Options, got.included, err = r.Git.CheckoutOptions(ctx, source, selection); err != nil {
		return got, err
	}
	release, err := r.hosts.take(url.Host())
	if err != nil {
		return got, err
	}
	defer release()

	ctx, cancel := gitrepo.WithTimeout(ctx, source)
	defer cancel()
	if query.Remote, err = r.Git.Remote(ctx, source); err == nil {
		got.Checkout, err = r.Git.Mirrors.Fetch(ctx, owner(source), query)
	}
	return got, err
}

// fail records why there is no new snapshot. The last one stays published.
func (r *reconciler) fail(ctx context.Context, wc *workingCopy, cause error) error {
	source := wc.Object
	if r.isSensitive(ctx, sourcev1.GitRepositoryKind, source) {
		cause = withheldError{cause}
	}
	changed := markFailed(source, cause)
	_, published := r.Snapshots.Current(source)
	markInStorage(source, published)
	acknowledgeRequest(source)
	if err := wc.Save(ctx); err != nil {
		return err // Not the cause, which may stall the source before it has said so.
	}
	if changed {
		r.Events.Record(source, nil, corev1.EventTypeWarning, classify(cause).reason, cause.Error())
	} else {
		r.Events.Remind(source, nil, classify(cause).reason, cause.Error())
	}
	return cause
}

func (r *reconciler) publish(source *sourcev1.GitRepository, checkout *git.Checkout) {
	var parent string
	if parents := checkout.Commit.ParentHashes; len(parents) > 0 {
		parent = parents[0].String()
	}
	r.Snapshots.Publish(snapshot.Git(client.ObjectKeyFromObject(source)), source.UID, snapshot.Snapshot{
		Files:    checkout.Files,
		Revision: checkout.Revision.String(),
		Parent:   parent,
		Digest:   checkout.Files.Digest(),
	})
}

// recordArtifactEvent records the event for a new artifact, or else for the end of a
// failure.
func (r *reconciler) recordArtifactEvent(ctx context.Context, source *sourcev1.GitRepository, checkout *git.Checkout, isNew bool) {
	const maxSubjectBytes = 53
	reason := meta.SucceededReason
	if isNew {
		reason = newArtifactReason
	}
	message := fmt.Sprintf("stored artifact for commit '%s'", kube.Shorten(checkout.Subject, maxSubjectBytes))
	artifact := source.Status.Artifact
	r.Events.Record(source, map[string]string{
		sourcev1.GroupVersion.Group + "/revision": artifact.Revision,
		sourcev1.GroupVersion.Group + "/digest":   artifact.Digest,
	}, corev1.EventTypeNormal, reason, message)
	ctrl.LoggerFrom(ctx).Info(message, "revision", artifact.Revision)
}
