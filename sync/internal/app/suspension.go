package app

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxSuspensionText bounds what a person has given as a name or as a reason.
const maxSuspensionText = 200

// IsDeletionSuspended is true of a deleted app from its suspension until its deletions go on.
func (a *App) IsDeletionSuspended() bool {
	ready := apimeta.FindStatusCondition(a.Status.Conditions, meta.ReadyCondition)
	return a.IsDeleted() && (a.Suspended || ready != nil && ready.Reason == v1alpha1.DeletionSuspendedReason)
}

// GoesWhenResumed reports whether a suspended app is deleted, or an app above it waits to delete it.
func (g Graph) GoesWhenResumed(a *App) bool {
	if !a.Suspended || a.IsDeleted() {
		return a.Suspended
	}
	for key := range g.Walk(a, Parents) {
		if above := g(key); above != nil && above.Checkpoint().Suspended.Has(a.Ref().ID()) {
			return true
		}
	}
	return false
}

// A Suspension says how an app came to be suspended.
type Suspension struct {
	// InGit is set if the app's parent applies the field.
	InGit bool
	// By is a person if `lockstep suspend` was used, and otherwise a program.
	By, Why string
	// Since is zero if it is unknown.
	Since time.Time
}

// SuspensionOf reads the managed fields of a suspended object, which a cache lacks.
func SuspensionOf(live metav1.Object) (s Suspension) {
	for _, entry := range live.GetManagedFields() {
		var fields fieldpath.Set
		if entry.FieldsV1 == nil || fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil || !fields.Has(fieldpath.MakePathOrDie("spec", "suspend")) {
			continue
		}
		s = Suspension{By: entry.Manager, Since: cmp.Or(entry.Time, &metav1.Time{}).Time}
		if parent := cluster.OwnerOf(live); parent != (Key{}) && entry.Manager == parent.FieldManager() {
			return Suspension{InGit: true, Since: s.Since}
		}
	}
	// The annotations outlast a resumption by another program.
	if annotations := live.GetAnnotations(); s.By == kube.FieldManager {
		s.By, s.Why = cmp.Or(annotations[v1alpha1.SuspendedByAnnotation], s.By), annotations[v1alpha1.SuspendReasonAnnotation]
	}
	return s
}

// String gives "suspended by kubectl-patch at 2027-01-31 03:00 UTC: the reason".
func (s Suspension) String() string {
	short := func(text string) string {
		return kube.Shorten(strings.Join(strings.Fields(text), " "), maxSuspensionText)
	}
	how := "by " + short(cmp.Or(s.By, "an unknown program"))
	if s.InGit {
		how = "in Git"
	}
	return strings.TrimSuffix(fmt.Sprintf("suspended %s at %s: %s", how, kube.Minute(s.Since), short(s.Why)), ": ")
}
