package overview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// State is how something stands, in a word.
type State string

// The states.
const (
	Healthy     State = "Healthy"
	Progressing State = "Progressing"
	Failed      State = "Failed"
	// Held is an app whose deletions wait for an approval.
	Held      State = "Held"
	Suspended State = "Suspended"
	// Superseded is a commit whose change a later one replaced before it was healthy.
	Superseded State = "Superseded"
	// Waiting is a commit that its Gate has not admitted, or that Gate.
	Waiting State = "Waiting"
	// Decision is a promotion or a rollback in the history.
	Decision State = "Decision"
)

// An Item is one line of an overview.
type Item struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	// Revision is the one that runs. FailedRevision is set if an app has failed at another.
	Revision       string `json:"revision,omitempty"`
	FailedRevision string `json:"failedRevision,omitempty"`
	// Message is the cause of any state but Healthy, or else a commit's verdict.
	Message string `json:"message,omitempty"`
	// Held names an app's held deletions, if the message is about something else.
	Held string `json:"held,omitempty"`
	// Pods are the reasons of an app's pods that the message lacks.
	Pods []string `json:"pods,omitempty"`
	// Children are the apps that an app applies.
	Children []Item `json:"children,omitempty"`

	isApp bool
}

const unreconciled = "no controller has looked at it yet; is Lockstep running?"

// itemOf judges what is no app by the conditions that every kind has.
func itemOf(kind string, obj metav1.Object, conditions []metav1.Condition, suspended bool) Item {
	item, ready := Item{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}, current(obj, conditions, meta.ReadyCondition)
	isOnItsWay := current(obj, conditions, meta.ReconcilingCondition).Reason == ready.Reason && isEmbedded(kind)
	switch {
	case suspended:
		item.State = Suspended
	case obj.GetDeletionTimestamp() != nil:
		item.State, item.Message = Progressing, strings.TrimSuffix("being deleted: "+ready.Message, ": ")
	case ready.Status == metav1.ConditionTrue:
		item.State = Healthy
	case ready.Status == metav1.ConditionFalse && !isOnItsWay:
		item.State, item.Message = Failed, ready.Message
	default:
		item.State, item.Message = Progressing, cmp.Or(ready.Message, unreconciled)
	}
	return item
}

// isEmbedded is true of the kinds that are not Ready while they are being made.
func isEmbedded(kind string) bool {
	return !slices.Contains([]string{sourcev1.GitRepositoryKind, reportKind, gateKind}, kind)
}

// current is zero unless the condition speaks of the object's generation.
func current(obj metav1.Object, conditions []metav1.Condition, conditionType string) metav1.Condition {
	if c := apimeta.FindStatusCondition(conditions, conditionType); c != nil && c.ObservedGeneration == obj.GetGeneration() {
		return *c
	}
	return metav1.Condition{}
}

func sourceItem(source *sourcev1.GitRepository) Item {
	item := itemOf(sourcev1.GitRepositoryKind, source, source.Status.Conditions, source.Spec.Suspend)
	if source.Status.Artifact != nil {
		item.Revision = source.Status.Artifact.Revision
	}
	return item
}

func appItem(a inspect.AppState) Item {
	item := Item{Kind: a.Key.Kind, Namespace: a.Key.Namespace, Name: a.Key.Name, State: State(a.Phase), Revision: a.Revision, Message: a.Message, isApp: true}
	if item.State == Progressing {
		item.Message = cmp.Or(item.Message, unreconciled)
	}
	return item
}

const reportKind, gateKind = "Report", "Gate"

var verdictStates = map[v1alpha1.State]State{
	v1alpha1.Pending: Progressing, v1alpha1.Success: Healthy, v1alpha1.Failure: Failed, v1alpha1.Superseded: Superseded,
}

// reportItem gives the newest verdict, unless the Report cannot post it.
func reportItem(report *v1alpha1.Report) Item {
	item := itemOf(reportKind, report, report.Status.Conditions, report.Spec.Suspend)
	if item.State == Healthy && len(report.Status.Commits) > 0 {
		newest := report.Status.Commits[0]
		item.State, item.Revision, item.Message = verdictStates[newest.State], newest.Commit, newest.Description
	}
	return item
}

func gateItem(gate *v1alpha1.Gate) Item {
	item := itemOf(gateKind, gate, gate.Status.Conditions, gate.Spec.Suspend)
	if item.Revision = gate.Status.Admitted.Commit; item.State == Healthy && len(gate.Status.Waiting) > 0 {
		item.State = Waiting
	}
	if item.State != Healthy || gate.Status.Admitted.Reason == v1alpha1.RolledBack {
		item.Message = cmp.Or(item.Message, current(gate, gate.Status.Conditions, meta.ReadyCondition).Message)
	}
	return item
}
