package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	clientrecord "k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/origin"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
)

type draft = record.Draft[*sourcev1.GitRepository]

type reconciler struct {
	sources   *record.Keeper[*sourcev1.GitRepository]
	origins   origin.Origins
	snapshots *snapshot.Registry
	events    clientrecord.EventRecorder
	hosts     *hostSlots
	schedule  schedule
}

// holder names a source by its UID, so that one made again under the same name
// inherits nothing.
func holder(source *sourcev1.GitRepository) git.Holder { return git.Holder(source.UID) }

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName
	d, err := r.sources.Open(ctx, key)
	switch {
	case apierrors.IsNotFound(err):
		r.forget(key)
		return ctrl.Result{}, nil
	case err != nil:
		return ctrl.Result{}, err
	case !d.Object.DeletionTimestamp.IsZero():
		r.forget(key)
		// The sweeper makes up for a failed release, so it holds nothing up.
		return ctrl.Result{}, errors.Join(r.origins.Mirrors.Release(holder(d.Object)), d.RemoveFinalizer(ctx))
	}
	if err := d.AddFinalizer(ctx); err != nil {
		return ctrl.Result{}, err
	}

	// Returning the error would leave the delay to a backoff that knows no interval.
	err = r.reconcile(ctx, d)
	if err != nil && !errors.Is(err, errHostBusy) && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Reconciliation failed")
	}
	return ctrl.Result{RequeueAfter: r.schedule.after(err, key, d.Object.Spec.Interval.Duration)}, nil
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.snapshots.Withdraw(key)
	r.schedule.forget(key)
}

func (r *reconciler) reconcile(ctx context.Context, d *draft) error {
	source := d.Object
	stored := r.restore(source)
	switch {
	case !source.Spec.Suspend:
		return r.poll(ctx, d, origin.Ref(source), source.Spec.Ignore)
	case source.Status.Artifact == nil, stored && !awaitsStorage(source):
		source.Status.ObservedGeneration = source.Generation
		return d.Save(ctx)
	}
	// Suspending a source freezes its revision, and losing the store must not
	// thaw it.
	revision, err := git.ParseRevision(source.Status.Artifact.Revision)
	if err != nil {
		return r.fail(ctx, d, err)
	}
	return r.poll(ctx, d, remote.Ref{Commit: revision.Commit.String(), Name: revision.Label}, source.Status.ObservedIgnore)
}

// restore publishes the artifact in the status from disk, and reports whether it
// could. It comes before any use of the network, which may hang.
func (r *reconciler) restore(source *sourcev1.GitRepository) bool {
	artifact := source.Status.Artifact
	if artifact == nil {
		return false
	}
	revision, err := git.ParseRevision(artifact.Revision)
	if err != nil {
		return false
	}
	checkout, err := r.origins.Mirrors.Restore(holder(source), revision, ptr.Deref(source.Status.ObservedIgnore, ""))
	// Another digest is Flux's, whose artifact may have files that ours lacks.
	if err != nil || !artifact.HasDigest(checkout.Files.Digest()) {
		return false
	}
	r.publish(source, checkout)
	return true
}

func (r *reconciler) poll(ctx context.Context, d *draft, ref remote.Ref, ignore *string) error {
	source := d.Object
	checkout, err := r.fetch(ctx, source, git.Query{Ref: ref, Ignore: ptr.Deref(ignore, "")})
	if errors.Is(err, errHostBusy) {
		return err
	} else if err != nil {
		return r.fail(ctx, d, err)
	}

	isNew := setArtifact(source, checkout, ignore)
	recovered := markReady(source)
	acknowledgeRequest(source)
	// The status comes first: a restart goes on from it, and must not find an
	// older commit there than the cluster has been given.
	if err := d.Save(ctx); err != nil {
		return err
	}
	r.publish(source, checkout)
	if isNew || recovered {
		r.announce(ctx, source, checkout, isNew)
	}
	return r.origins.Mirrors.Keep(holder(source), checkout)
}

// fetch completes the query with the source's URL and credentials, and runs it.
func (r *reconciler) fetch(ctx context.Context, source *sourcev1.GitRepository, query git.Query) (*git.Checkout, error) {
	url, err := remote.ParseURL(source.Spec.URL)
	if err := errors.Join(checkSupported(source.Spec), err, query.Ref.Validate()); err != nil {
		return nil, err
	}
	release, err := r.hosts.take(url.Host())
	if err != nil {
		return nil, err
	}
	defer release()

	ctx, cancel := origin.WithTimeout(ctx, source)
	defer cancel()
	if query.Remote, err = r.origins.Remote(ctx, source); err != nil {
		return nil, err
	}
	return r.origins.Mirrors.Fetch(ctx, holder(source), query)
}

// fail records why there is no new snapshot. The last one stays published.
func (r *reconciler) fail(ctx context.Context, d *draft, cause error) error {
	source := d.Object
	isNews := markFailed(source, cause)
	_, published := r.snapshots.Current(client.ObjectKeyFromObject(source), source.UID)
	markInStorage(source, published)
	acknowledgeRequest(source)
	if err := d.Save(ctx); err != nil {
		return err // Not the cause, which may stall the source before it has said so.
	}
	if isNews {
		r.events.Event(source, corev1.EventTypeWarning, classify(cause).reason, cause.Error())
	}
	return cause
}

func (r *reconciler) publish(source *sourcev1.GitRepository, checkout *git.Checkout) {
	r.snapshots.Publish(client.ObjectKeyFromObject(source), source.UID, snapshot.Snapshot{
		Files:    checkout.Files,
		Revision: checkout.Revision.String(),
		Digest:   checkout.Files.Digest(),
	})
}

// announce tells of a new artifact, or else of the end of a failure.
func (r *reconciler) announce(ctx context.Context, source *sourcev1.GitRepository, checkout *git.Checkout, isNew bool) {
	const maxSubjectBytes = 53
	reason := meta.SucceededReason
	if isNew {
		reason = newArtifactReason
	}
	message := fmt.Sprintf("stored artifact for commit '%s'", record.Shorten(checkout.Subject, maxSubjectBytes))
	artifact := source.Status.Artifact
	r.events.AnnotatedEventf(source, map[string]string{
		sourcev1.GroupVersion.Group + "/revision": artifact.Revision,
		sourcev1.GroupVersion.Group + "/digest":   artifact.Digest,
	}, corev1.EventTypeNormal, reason, "%s", message)
	ctrl.LoggerFrom(ctx).Info(message, "revision", artifact.Revision)
}
