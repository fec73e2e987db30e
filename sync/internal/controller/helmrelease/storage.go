package helmrelease

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
)

// storage is what was last read of a release's revisions.
type storage struct {
	release helm.Release
	// history is nil until it has been read, and once it is known to have changed.
	history *helm.History

	// The rest is about the newest revision. isKnown is set if the status has it as it is.
	isKnown bool
	config  string
	// objects are as in the manifest, and owner is the HelmRelease whose labels they have, or zero.
	objects []kustomize.Object
	owner   app.Key
	live    objects
}

// isInstalledBy is false of a release that is uninstalled, or that another HelmRelease has taken over.
func (s storage) isInstalledBy(key app.Key) bool {
	newest := s.history.Newest
	return newest != nil && newest.Info.Status != common.StatusUninstalled && cmp.Or(s.owner, key) == key
}

// isMadeBy reports whether Lockstep has made the newest revision, and not for another HelmRelease.
func (s storage) isMadeBy(key app.Key) bool {
	newest := s.history.Newest
	return newest != nil && newest.IsOurs && cmp.Or(s.owner, key) == key
}

// read makes no request while a watch vouches for what it has read last.
func (in *installation) read(ctx context.Context, s engine.Situation, id helm.Identity) error {
	s.Watches.Open(ctx, s.App.Key, sets.New(id.StorageScope()))
	s.Watches.Narrow(s.App.Key, id.StorageScope(), id.SecretPrefix())
	release := helm.Release{Identity: id, Client: s.Client}
	isSameCluster := in.stored.release.Client != nil && in.stored.release.Client.Cluster == s.Client.Cluster
	if in.stored.release = release; isSameCluster && in.stored.history.IsCurrent(id, s.Watches) {
		return nil
	}
	in.stored = storage{release: release}
	history, err := release.History(ctx)
	if err != nil {
		return err
	}
	read := storage{release: release, history: history}
	if newest := history.Newest; newest != nil {
		if read.objects, err = manifestOf(newest); err != nil {
			return err
		}
		if len(read.objects) > 0 {
			read.owner = cluster.ReleaseOf(read.objects[0])
		}
		read.config, read.isKnown = newest.ConfigDigest(), isRecordOf(in.Status.History.Latest(), newest)
	}
	in.stored = read
	if read.isKnown || !read.isMadeBy(s.App.Key) || in.attempt != nil {
		return nil
	}
	// It has been unlocked, or the process that made it has stopped before it could store the status.
	if latest, newest := in.Status.History.Latest(), history.Newest; latest.Targets(newest.Name, newest.Namespace, newest.Number) {
		in.record(ctx, latest.Action, latest.OCIDigest)
	} else {
		in.record(ctx, in.Status.LastAttemptedReleaseAction, in.Status.LastAttemptedRevisionDigest)
	}
	return nil
}

func isRecordOf(entry *helmv2.Snapshot, revision *helm.Revision) bool {
	if !entry.Targets(revision.Name, revision.Namespace, revision.Number) {
		return false
	}
	recorded := digest.Digest(entry.Digest)
	return entry.APIVersion != helmv2.CurrentSnapshotAPIVersion || recorded.Validate() == nil && revision.Digest(recorded.Algorithm(), entry.OCIDigest) == recorded
}

// record enters the newest revision in the history, and what has become of the earlier ones.
func (in *installation) record(ctx context.Context, action helmv2.ReleaseAction, ociDigest string) {
	status, history := &in.Status, in.stored.history
	newest := snapshotOf(history.Newest, action, ociDigest)
	entries := helmv2.Snapshots{newest}
	for _, entry := range status.History {
		if entry.Version == newest.Version {
			newest.TestHooks = entry.TestHooks
		}
		if entry.Version >= newest.Version || entry.Name != newest.Name || entry.Namespace != newest.Namespace {
			continue
		}
		// The digest covers the status, and Flux checks it before a rollback.
		if now, isStored := history.Statuses[entry.Version]; isStored && now.String() != entry.Status {
			if revision, err := in.stored.release.Revision(ctx, entry.Version); err == nil {
				tests := entry.TestHooks
				entry = snapshotOf(revision, entry.Action, entry.OCIDigest)
				entry.TestHooks = tests
			}
		}
		entries = append(entries, entry)
	}
	if in.GetActiveRetry(in.Features.DefaultToRetryOnFailure) != nil {
		entries.TruncateIgnoringPreviousSnapshots()
	} else {
		entries.Truncate(facts{release: &in.HelmRelease}.ignoresTests())
	}
	status.History, status.StorageNamespace, in.stored.isKnown = entries, in.stored.release.StorageNamespace, true
}

func snapshotOf(r *helm.Revision, action helmv2.ReleaseAction, ociDigest string) *helmv2.Snapshot {
	return &helmv2.Snapshot{
		APIVersion: helmv2.CurrentSnapshotAPIVersion, Digest: r.Digest(digest.Canonical, ociDigest).String(),
		Name: r.Name, Namespace: r.Namespace, Version: r.Number, Status: r.Info.Status.String(), Action: action,
		ChartName: r.Chart.Name, ChartVersion: r.Chart.Version, AppVersion: r.Chart.AppVersion,
		ConfigDigest: r.ConfigDigest(), OCIDigest: ociDigest,
		FirstDeployed: asStored(r.Info.FirstDeployed), LastDeployed: asStored(r.Info.LastDeployed), Deleted: asStored(r.Info.Deleted),
	}
}

// asStored drops what the API server would, so that a status compares equal with its stored self.
func asStored(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

// unlock ends the newest revision, which is pending.
func (in *installation) unlock(ctx context.Context, s engine.Situation) error {
	release, newest := in.stored.release, in.stored.history.Newest
	message := fmt.Sprintf("Revision %d of %s was left %s, and is marked as failed", newest.Number, release, newest.Info.Status)
	if err := release.Unlock(ctx, newest.Number, "Interrupted while "+newest.Info.Status.String()); err != nil {
		return err
	}
	// Helm leaves a rollback pending whose hook fails. The first cause is still the one to tell.
	if in.condition(helmv2.RemediatedCondition) == nil {
		in.setCondition(helmv2.ReleasedCondition, metav1.ConditionFalse, pendingReleaseReason, message)
	}
	in.events = append(in.events, engine.Event{IsWarning: true, Reason: pendingReleaseReason, Message: message})
	in.stored.history = nil
	return in.read(ctx, s, release.Identity)
}

// inherited lists the objects of the newest revision and of the deployed one, for a release that
// Flux has kept no inventory of.
func (in *installation) inherited(ctx context.Context, s engine.Situation) (refs []cluster.Ref, _ error) {
	history, all := in.stored.history, in.stored.objects
	if !in.stored.isInstalledBy(s.App.Key) {
		return nil, nil
	}
	if number := history.Deployed(); number > 0 && number != history.Newest.Number {
		deployed, err := in.stored.release.Revision(ctx, number)
		if err != nil {
			return nil, err
		}
		more, _ := manifestOf(deployed) // Helm cannot upgrade from such a one either.
		all = slices.Concat(all, more)
	}
	for _, obj := range all {
		ref := cluster.RefOf(obj.Unstructured)
		isNamespaced, err := s.Client.Namespaced(ref.GVK)
		if ref.Namespace = cmp.Or(ref.Namespace, in.stored.release.Namespace); !isNamespaced {
			ref.Namespace = ""
		}
		if err == nil {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

// manifestOf drops the parser's error, which may quote the manifest.
func manifestOf(revision *helm.Revision) ([]kustomize.Object, error) {
	objects, err := revision.Objects()
	if err != nil {
		return nil, fmt.Errorf("revision %d of %s/%s has a manifest that cannot be read", revision.Number, revision.Namespace, revision.Name)
	}
	return objects, nil
}
