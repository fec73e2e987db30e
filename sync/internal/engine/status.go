package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// maxCause bounds another's error within a message, and a cause within a checkpoint.
const maxCause = 1000

// conditions edits a copy of an app's conditions.
type conditions struct {
	list       []metav1.Condition
	generation int64
	now        time.Time
}

func (c *conditions) set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	c.setWhole(conditionType, status, reason, kube.Shorten(message, kube.MaxMessageBytes))
}

// setWhole moves the transition time only with the status.
func (c *conditions) setWhole(conditionType string, status metav1.ConditionStatus, reason, message string) {
	apimeta.SetStatusCondition(&c.list, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message,
		ObservedGeneration: c.generation, LastTransitionTime: metav1.NewTime(c.now),
	})
}

func (c *conditions) remove(conditionTypes ...string) {
	c.list = slices.DeleteFunc(c.list, func(condition metav1.Condition) bool { return slices.Contains(conditionTypes, condition.Type) })
}

func (c *conditions) has(conditionType string) bool {
	return apimeta.IsStatusConditionTrue(c.list, conditionType)
}

// nextStatus is the status that says what a result says. a is the app as it was last stored.
func nextStatus(a *app.App, j job, r result, now time.Time) app.Status {
	status := a.Status
	status.LastAttemptedRevision, status.AttemptedArtifact, status.Followed = r.revision, r.artifact, snapshot.Source{}
	if a.HasArtifact() {
		status.Followed = a.Source
	}
	// Most commits leave an inventory alone, and need not pay for sorting it.
	isStored := status.Inventory != nil && r.inventory.IsStoredAs(status.Inventory)
	if !isStored && (len(r.inventory) > 0 || r.inventory != nil && (status.Inventory != nil || r.phase == succeeded)) {
		status.Inventory = r.inventory.Entries()
	}
	if r.phase == succeeded || r.phase == stalled {
		status.ObservedGeneration = a.Generation()
	}
	if r.phase == succeeded {
		status.LastAppliedRevision, status.LastAppliedOriginRevision, status.AppliedArtifact = r.revision, r.origin, r.artifact
	}
	if r.apply.attempted && !a.IsRelease() && r.phase != progressing && (isNews(a, r) || r.toleratesOthers(a)) {
		status.History = status.History.DeepCopy()
		status.History.Upsert(r.render.digest, now, now.Sub(j.started), r.reason, r.revisions())
		r.apply.tolerated.StoreIn(status.History)
	}

	c := conditions{slices.Clone(status.Conditions), a.Generation(), now}
	c.remove(v1alpha1.SuspendedCondition, v1alpha1.ResumeChangesCondition)
	c.setClash(a, r)
	c.setHealthy(a, r)
	c.setLive(r)
	c.setReady(a, r)
	if !j.isUnreadable {
		checkpoint := c.setPrune(a, j, r)
		checkpoint.Protected = ptr.Deref(r.protected, j.checkpoint.Protected)
		checkpoint.Tolerated = ptr.Deref(r.health.tolerated, j.checkpoint.Tolerated)
		checkpoint.MarkedByHand = r.apply.markedAfter(j.checkpoint.MarkedByHand)
		checkpoint.SuspendedSpecs = r.suspendedSpecsAfter(j)
		checkpoint.Followed = status.Commits()
		checkpoint.LeftFields = r.apply.leftAfter(j.checkpoint.LeftFields)
		checkpoint.Affected = r.affectedSoFar(j).Storable()
		checkpoint.AffectedEarlier = r.affectedEarlierSoFar(j).Storable()
		checkpoint.Sensitive = r.secrets.record(j.inventoryAfter(r))
		if checkpoint.Trailers = cmp.Or(r.prune.spent, j.checkpoint.Trailers); r.phase == succeeded && checkpoint.Baseline == nil {
			checkpoint.Trailers.ReadTo = "" // The applied revision says as much.
		}
		if a.IsRelease() {
			checkpoint.Applied = status.LastAppliedRevision
		}
		c.setCheckpoint(a, status, checkpoint, r)
	}
	v1alpha1.TieCheckpointToReady(c.list)
	status.Conditions = c.list
	return status
}

// isNews reports whether a result did or concluded something that the one before it had not.
func isNews(a *app.App, r result) bool {
	last := a.Status.History.Latest()
	return r.resetsTimeouts || a.Condition(meta.ReadyCondition).Reason != r.reason ||
		a.Status.LastAttemptedRevision != r.revision || last != nil && last.Digest != r.render.digest
}

// revisions is the metadata of an entry in the history, and of an event.
func (r result) revisions() map[string]string {
	revisions := map[string]string{"revision": r.named(), "originRevision": r.origin}
	maps.DeleteFunc(revisions, func(_, revision string) bool { return revision == "" })
	return revisions
}

// setReady sets Ready, Reconciling and Stalled as kstatus reads them.
func (c *conditions) setReady(a *app.App, r result) {
	if r.phase != stalled {
		c.remove(meta.StalledCondition)
	}
	// The transition time of Reconciling is when the present wait began.
	was := a.Condition(meta.ReadyCondition).Status
	beginsWait := r.resetsTimeouts || was == "" || r.phase == progressing && was == metav1.ConditionFalse
	if r.phase != progressing && r.phase != failed || beginsWait {
		c.remove(meta.ReconcilingCondition)
	}

	ready, message := metav1.ConditionFalse, r.secrets.Hide(r.message)
	switch r.phase {
	case progressing:
		ready = metav1.ConditionUnknown
		c.set(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingReason, message)
	case failed:
		c.set(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "Retrying after "+r.reason)
	case stalled:
		c.set(meta.StalledCondition, metav1.ConditionTrue, cmp.Or(r.stalledReason, r.reason), message)
	case succeeded:
		ready, message = metav1.ConditionTrue, r.message
	case blocked, deferred:
	}
	c.set(meta.ReadyCondition, ready, r.reason, message)
}

var healthReasons = map[metav1.ConditionStatus]string{
	metav1.ConditionTrue:    meta.SucceededReason,
	metav1.ConditionUnknown: meta.ProgressingReason,
	metav1.ConditionFalse:   meta.HealthCheckFailedReason,
}

func (c *conditions) setHealthy(a *app.App, r result) {
	all := r.health.all
	switch {
	case all.status == "":
		return
	case all.status == metav1.ConditionUnknown && (r.resetsTimeouts || a.Condition(meta.HealthyCondition).Status == ""):
		c.remove(meta.HealthyCondition) // Its transition time is when the wait began.
	case all.status == metav1.ConditionTrue && len(r.health.withoutStatus) > 0:
		all.message += ", though no controller has written a status for " + kube.Enumerate(r.health.withoutStatus)
	}
	if all.status == metav1.ConditionTrue && len(r.health.toleratedNames) > 0 {
		all.message += "; tolerated until a commit changes it: " + kube.Enumerate(r.health.toleratedNames)
	}
	c.set(meta.HealthyCondition, all.status, healthReasons[all.status], r.secrets.Hide(all.message))
}

// setClash removes the condition only after a whole apply, since the other app goes by it
// when it decides whether to delete.
func (c *conditions) setClash(a *app.App, r result) {
	var differing, equal []string
	for _, clash := range r.apply.Clashes {
		line := fmt.Sprintf("%s: both %s and %s render it, and %[2]s keeps it", clash.Ref, clash.Owner, a.Key)
		if clash.Differs {
			differing = append(differing, line+" with other values")
		} else {
			equal = append(equal, line)
		}
	}
	switch message := r.secrets.Hide(kube.Enumerate(append(differing, equal...))); {
	case r.apply.isUndecided():
	case len(differing) > 0:
		c.set(v1alpha1.ClashCondition, metav1.ConditionTrue, v1alpha1.OtherValuesReason, message)
	case len(equal) > 0:
		c.set(v1alpha1.ClashCondition, metav1.ConditionTrue, string(decide.Clash), message)
	case r.apply.isComplete():
		c.remove(v1alpha1.ClashCondition)
	}
}

// setCheckpoint stores what the other conditions cannot say. For an app that is plainly
// healthy they say it all.
func (c *conditions) setCheckpoint(a *app.App, status app.Status, checkpoint v1alpha1.Checkpoint, r result) {
	p := progressOf(a, r, c.now)
	p.IsAhead = checkpoint.AffectedEarlier.Before != "" || checkpoint.SuspendedSpecs != v1alpha1.SuspendedSpecs{}
	last := status.History.Latest()
	isPlain := r.phase == succeeded && r.health.all.status == metav1.ConditionTrue && !p.AwaitsOthers && p.Deleted.Count == 0 && last != nil && last.Digest == r.render.digest
	if !isPlain || checkpoint != (v1alpha1.Checkpoint{}) || c.has(v1alpha1.ClashCondition) || apimeta.FindStatusCondition(c.list, v1alpha1.LiveCondition) != nil {
		checkpoint.Progress = p
		c.setWhole(v1alpha1.CheckpointCondition, metav1.ConditionTrue, "Stored", checkpoint.Encode())
	} else {
		c.remove(v1alpha1.CheckpointCondition)
	}
}

func progressOf(a *app.App, r result, now time.Time) v1alpha1.Progress {
	stored := a.Progress()
	p := v1alpha1.Progress{Revision: r.revision, Generation: a.Generation(), Fingerprint: a.Fingerprint(r.render.digest), Change: r.change}
	isSame := stored.Fingerprint == p.Fingerprint
	if isSame && p.Change == "" {
		p.Change = stored.Change // It was written before a restart.
	}

	if p.Deleted = r.deleted; isSame && p.Deleted.Count == 0 {
		p.Deleted = stored.Deleted
	}
	if own := r.health.own; own.status != "" {
		p.Health, p.HealthCause, p.Culprit, p.Since = own.status, kube.Shorten(r.secrets.Hide(own.causes), maxCause), own.culprit, r.health.ownSince
		// After a restart every app waits for the others for a moment, which is no news.
		wasPlainlyHealthy := stored.Fingerprint == "" && a.Condition(meta.ReadyCondition).Status == metav1.ConditionTrue && !isNews(a, r)
		wasSettled := isSame && stored.Health != "" && !stored.AwaitsOthers && stored.Revision == r.revision && !r.staysBehind
		p.AwaitsOthers = r.waitsBriefly() && !wasPlainlyHealthy && !wasSettled
	} else {
		if isSame && stored.Health == "" {
			p.Since = stored.Since
		}
		p.AwaitsOthers = a.IsDeleted() && r.waitsBriefly() && (stored.AwaitsOthers || stored.Revision != r.revision)
		if r.phase == failed || r.phase == stalled {
			p.Culprit, p.Since = r.culprit, cmp.Or(p.Since, now)
		}
	}
	p.Culprit, p.Since = r.secrets.Hide(p.Culprit), p.Since.UTC()
	return p
}

// A summary is enough of a status to tell whether somebody else has written it.
type summary struct {
	attempted, applied, reason string
	conditions, objects        int
}

func summarize(status app.Status) summary {
	ready := ptr.Deref(apimeta.FindStatusCondition(status.Conditions, meta.ReadyCondition), metav1.Condition{})
	return summary{status.LastAttemptedRevision, status.LastAppliedRevision, ready.Reason, len(status.Conditions), len(status.Inventory)}
}
