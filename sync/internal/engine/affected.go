package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// An app's change can affect apps of other sources: through their variables, through their source, or
// through the spec of a child. No commit of theirs is behind that, so the app answers for each until that is
// healthy, or turns out to be asked for the same as before. Its checkpoint has a record of them, which is
// stored before the change is made.

// These stand in a record for the fingerprint that an affected app had before.
const (
	// mustBeHealthy is for one that was not broken then, and for a source.
	mustBeHealthy = v1alpha1.UnknownManifest
	// wasSuspended is for one that may have nothing to get, however long it stays so.
	wasSuspended v1alpha1.ManifestVersion = "="
	// isThrough is for one that has done its part. What becomes of it later is its own affair.
	isThrough v1alpha1.ManifestVersion = "-"
)

// affectedCache has the last record that was made, which may be too long for the checkpoint.
type affectedCache struct {
	whole      v1alpha1.Affected
	isUnstored bool
}

// or returns the stored record, unless the cache has a later one or more of the same.
func (c affectedCache) or(stored v1alpha1.Affected) v1alpha1.Affected {
	if c.isUnstored || stored.IsCut && c.whole.Storable() == stored {
		return c.whole
	}
	return stored
}

func versionOf(text string) v1alpha1.ManifestVersion {
	return v1alpha1.NewManifestVersion(sha256.Sum256([]byte(text)))
}

// affectedBy returns the apps of other sources that a change to some of an app's objects affects, and the IDs
// of the sources among those objects that are in use.
func (e *engine) affectedBy(ctx context.Context, writer *app.App, changed []cluster.Ref) (found []*app.App, usedSources []string) {
	for _, id := range e.referencesAmong(ctx, changed) {
		found = append(found, e.indexedOfAllKinds(ctx, readerIndex, id)...)
	}
	graph, sources, children := e.Apps.Graph(ctx), sets.New[string](), sets.New[app.Key]()
	for _, ref := range changed {
		if key, isApp := writer.Child(ref); isApp && key.Kind == app.DefaultKind {
			if child := graph(key); child != nil && child.Source != writer.Source {
				children.Insert(key)
			}
		} else if isFetchedSource(ref) && ref.ID() != app.SourceRef(writer.Source).ID() {
			if sources.Insert(ref.ID()); len(e.Sources.ChartsOf(ctx, app.SourceOf(ref))) > 0 {
				usedSources = append(usedSources, ref.ID())
			}
		}
	}
	if len(sources)+len(children) > 0 {
		all, _ := e.Apps.List(ctx) // The cache fails only when Lockstep stops.
		graph = app.GraphOf(all)
		for _, a := range all {
			if id := app.SourceRef(a.Source).ID(); sources.Has(id) {
				found, usedSources = append(found, a), append(usedSources, id)
			} else if children.Has(a.Key) || followsParentAmong(a, children.Has, graph) {
				found = append(found, a)
			}
		}
	}
	return slices.DeleteFunc(found, func(a *app.App) bool { return !mayAnswerFor(writer, a) }), slices.Compact(usedSources)
}

// mayAnswerFor leaves out a preview environment, and an app that its own source has parked.
func mayAnswerFor(writer, a *app.App) bool {
	isParked := a.Suspended && a.Parent != writer.Key && a.Condition(v1alpha1.SuspendedCondition).Reason != v1alpha1.SuspendedByHandReason
	return !writer.Remote && a.Source != writer.Source && !a.IsDeleted() && !a.Policy.Unguarded && !isParked
}

func isFetchedSource(ref cluster.Ref) bool {
	return ref.GVK.Group == sourcev1.GroupVersion.Group && (ref.GVK.Kind == sourcev1.GitRepositoryKind || ref.GVK.Kind == sourcev1.OCIRepositoryKind)
}

// followsParentAmong reports whether one of some apps is above another, and has the same source.
func followsParentAmong(a *app.App, isAmong func(app.Key) bool, graph app.Graph) bool {
	for key := range graph.Walk(a, app.Parents) {
		if above := graph(key); above != nil && above.Source == a.Source && isAmong(key) {
			return true
		}
	}
	return false
}

// takingEffect returns the objects that a result has changed and that are not suspended, and those that it
// had changed and that are now resumed. A repair brings nothing new, nor does a label or an interval,
// and a deleted child is awaited as such.
func (r result) takingEffect(j job) (changed []cluster.Ref) {
	for _, change := range r.changes() {
		if _, isApp := j.app.Child(change.Ref); !change.Repair && !change.KeepsSpec && (!isApp || change.Action != apply.Deleted) {
			changed = append(changed, change.Ref)
		}
	}
	if changedBy := j.checkpoint.SuspendedSpecs.ChangedBy; changedBy != "" {
		for _, obj := range r.apply.Objects {
			if hasRender(changedBy.Of(obj.Ref.ID()), r.renderVersion()) {
				changed = append(changed, obj.Ref)
			}
		}
	}
	return slices.DeleteFunc(changed, func(ref cluster.Ref) bool {
		_, isSuspended := j.applier.Ledger.ActiveSpec(ref.ID())
		return isSuspended
	})
}

// withAffected adds to a record what a change to some objects affects. No write of that change is older than began.
// A new render answers only for its own.
func (e *engine) withAffected(ctx context.Context, j job, r result, record v1alpha1.Affected, changed []cluster.Ref, began time.Time) v1alpha1.Affected {
	if r.render.set != nil && record.By != r.renderVersion() {
		record = v1alpha1.Affected{}
	}
	if j.app.Remote {
		return record
	}
	record = e.withSecretUsers(ctx, j, r, record, changed)
	apps, sources := e.affectedBy(ctx, j.app, changed)
	for _, id := range sources {
		record = r.awaiting(record, id, mustBeHealthy)
	}
	for _, a := range apps {
		before, state := mustBeHealthy, app.StateOf(a, app.AsLockstep, e.Clock.Now())
		since := cmp.Or(a.Progress().Since, a.Condition(meta.ReadyCondition).LastTransitionTime.Time)
		if a.Suspended {
			before = wasSuspended
		} else if (state.IsFailure() || state.Wait == app.ForDependencies) && since.Before(began) && !a.Object.GetCreationTimestamp().After(began.Add(-time.Second)) {
			before = versionOf(state.Fingerprint)
		}
		record = r.awaiting(record, a.Ref().ID(), before)
		record.WrittenAt = time.Time{}
	}
	if record.Before != "" && record.BeganAt.IsZero() {
		record.BeganAt = began.UTC()
	}
	return record
}

// awaiting keeps what a record has for an object that it awaits already.
func (r result) awaiting(record v1alpha1.Affected, id string, before v1alpha1.ManifestVersion) v1alpha1.Affected {
	if awaits(record.Before, id) {
		return record
	}
	return v1alpha1.Affected{By: r.renderVersion(), Before: record.Before.With(id, before), IsCut: record.IsCut, BeganAt: record.BeganAt}
}

func awaits(record v1alpha1.ManifestVersions, id string) bool {
	version := record.Of(id)
	return version != "" && version != isThrough
}

// affectedSoFar is the record of the last stage that has made one.
func (r result) affectedSoFar(j job) *v1alpha1.Affected {
	return cmp.Or(r.affected, r.prune.affected, r.apply.affected, &j.checkpoint.Affected)
}

// affectedEarlierSoFar takes in what a new render drops from the record.
func (r result) affectedEarlierSoFar(j job) v1alpha1.Affected {
	earlier, last := j.checkpoint.AffectedEarlier, j.checkpoint.Affected
	switch {
	case r.affectedEarlier != nil:
		return *r.affectedEarlier
	case last.Before != "" && r.render.set != nil && last.By != r.renderVersion():
		return v1alpha1.Affected{Before: v1alpha1.ManifestVersions("").Or(last.Before, isThrough).Or(earlier.Before, isThrough)}
	default:
		return earlier
	}
}

// affectedAhead returns the record that must be stored before some manifests are applied, or nil if the stored
// one will do. An object without a manifest is to be deleted.
func (e *engine) affectedAhead(ctx context.Context, j job, r result, planned map[cluster.Ref]*unstructured.Unstructured) *v1alpha1.Affected {
	stored := *r.affectedSoFar(j)
	record := e.withAffected(ctx, j, r, stored, slices.Collect(maps.Keys(planned)), j.started)
	for ref, manifest := range planned {
		if key, isApp := j.app.Child(ref); isApp && manifest != nil && key.Kind == app.DefaultKind {
			// The cache cannot tell of a child that is new, or new to its source.
			was, is := e.Apps.Graph(ctx)(key), e.Apps.Kinds.Parse(manifest)
			if is != nil && is.Named() != j.app.Named() && (was == nil || was.Named() != is.Named()) {
				record = r.awaiting(record, ref.ID(), mustBeHealthy)
			}
		}
	}
	if record.Before == "" || record == stored {
		return nil
	}
	return &record
}

// affectedAfter returns the record after a result's writes.
func (e *engine) affectedAfter(ctx context.Context, j job, r result, c *appCache) v1alpha1.Affected {
	record, began := *r.affectedSoFar(j), j.started
	var changed []cluster.Ref
	if e.passOnWrites(ctx, j, r) {
		changed = r.takingEffect(j)
	}
	if !c.interruptedAt.IsZero() && r.render.set != nil {
		// Nobody knows beforehand what Helm will write, nor now what it has.
		changed, began, c.interruptedAt = j.inventoryAfter(r).Refs(), c.interruptedAt, time.Time{}
	}
	if record.IsCut && record.By == r.renderVersion() {
		// A restart has lost the rest, so each of the app's objects counts as changed.
		changed, began, record.IsCut = append(changed, j.inventoryAfter(r).Refs()...), record.BeganAt, false
	}
	return e.withAffected(ctx, j, r, record, changed, began)
}

// interruptedAt returns when a release began the action that its stored status speaks of. It is zero if there is none.
func interruptedAt(a *app.App) time.Time {
	if !a.IsRelease() || !a.IsApplying() {
		return time.Time{}
	}
	return a.Condition(meta.ReconcilingCondition).LastTransitionTime.Time
}
