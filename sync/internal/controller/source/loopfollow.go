package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A foreignStatus is what the status of a source says, when another controller writes it.
type foreignStatus struct {
	// generation is that of the spec which it answers.
	generation int64
	builtFrom  string
	// failure is the Ready condition, if the present spec cannot be served.
	failure *metav1.Condition
}

func readForeignStatus(obj kube.Object, v view) foreignStatus {
	a, ready := *v.artifact, kube.Current(obj, meta.ReadyCondition)
	// A status that is only an artifact names no generation to wait for.
	isBare := a != nil && *v.observedGeneration <= 0 && len(obj.GetConditions()) == 0
	if isBare || v.suspended && !isWithheld(obj, v) {
		return foreignStatus{generation: obj.GetGeneration()}
	}
	// Lockstep notes its inputs in a chart's artifact, and writes nothing for a commit that leaves them alone.
	isFromGit := v.builtFrom != "" && (a == nil || a.Metadata[settingsKey] == "")
	if a != nil && a.Metadata[inputsKey] != "" {
		v.builtFrom = ""
	}
	switch {
	case ready.Status == metav1.ConditionFalse && (a == nil || isFromGit || storedGeneration(obj) != obj.GetGeneration()):
		return foreignStatus{obj.GetGeneration(), v.builtFrom, &ready}
	case a == nil, isFromGit && v.builtFrom != "" && ready.Status != metav1.ConditionTrue:
		return foreignStatus{} // Flux names the new commit before it has built it.
	case apimeta.IsStatusConditionFalse(obj.GetConditions(), meta.ReadyCondition):
		return foreignStatus{generation: storedGeneration(obj), builtFrom: v.builtFrom}
	default:
		return foreignStatus{generation: max(*v.observedGeneration, 0), builtFrom: v.builtFrom}
	}
}

// follow publishes the artifact of an object that Flux or another shard reconciles, if an app
// uses it, and writes nothing to the cluster.
func (l *loop[T]) follow(ctx context.Context, obj T) error {
	key, v := client.ObjectKeyFromObject(obj), l.kind.View(obj)
	if used, err := l.isInUse(ctx, l.source(key)); err != nil {
		return err
	} else if !used {
		l.forget(key)
		return nil
	}
	a, status := *v.artifact, readForeignStatus(obj, v)
	entry := snapshot.Entry{UID: obj.GetUID(), Generation: status.generation, BuiltFrom: status.builtFrom}
	if last := l.Snapshots.Entry(l.source(key)); last.UID == entry.UID {
		entry.Snapshot = last.Snapshot
	}
	var err error
	switch {
	case status.failure != nil && l.isSensitive(ctx, l.name, obj):
		entry.Problem = notReady(a != nil, redact.Condition(*status.failure))
	case status.failure != nil:
		entry.Problem = notReady(a != nil, status.failure.Message)
	case a == nil && v.suspended:
		entry.Problem = suspendedAndEmpty
	case a != nil && (entry.Files == nil || entry.Digest != a.Digest || entry.Revision != a.Revision):
		var loaded snapshot.Snapshot
		if loaded, err = l.load(ctx, obj, a); isRetryLater(err) || errors.Is(err, errAwaitingSource) || ctx.Err() != nil {
			return err
		} else if err != nil {
			entry.Problem = fmt.Sprintf("has an artifact that cannot be used: %v", err)
		} else {
			entry.Snapshot = loaded
		}
	}
	l.Snapshots.Answer(l.source(key), entry)
	return err
}

// load gets the files of a foreign artifact. It pulls the same revision itself if no tarball is
// served, or if an observer, which may run outside the cluster, cannot reach that.
func (l *loop[T]) load(ctx context.Context, obj T, a *meta.Artifact) (snapshot.Snapshot, error) {
	var downloadErr error
	if a.URL != "" {
		var loaded snapshot.Snapshot
		if loaded, downloadErr = l.download(ctx, a); downloadErr == nil || !l.PreferGit {
			return loaded, downloadErr
		}
	}
	p, err := l.begin(ctx, obj)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	p.held, p.isPinned = nil, true
	defer l.Disk.Retain(p.owner, "")
	got, err := l.kind.Pull(ctx, p)
	switch {
	case err != nil && l.isSensitive(ctx, l.name, obj):
		return snapshot.Snapshot{}, withheldError{err}
	case err != nil:
		return snapshot.Snapshot{}, err
	case got.archive.Files == nil:
		return snapshot.Snapshot{}, cmp.Or(downloadErr, errors.New("its layer is not packed with tar and gzip"))
	}
	return got.archive.Snapshot(a), nil
}
