package instaclustr

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// leadingWord is all that is shown of a connector's status. That is free text,
// and a failure's trace may quote the configuration.
var leadingWord = regexp.MustCompile(`^[A-Za-z_]{1,32}\b`)

// recordMirror sorts the lists, so that another order is no change.
func recordMirror(status *v1beta1.MirrorStatus, remote rest.Mirror) {
	status.ID, status.State, status.ConnectorName, status.TargetLatency = remote.ID, remote.Status, remote.ConnectorName, remote.TargetLatency
	status.Connectors, status.MirroredTopics = nil, nil
	for _, c := range remote.Connectors {
		status.Connectors = append(status.Connectors, v1beta1.Connector{Name: c.Name, Status: cmp.Or(leadingWord.FindString(c.Status), "UNKNOWN")})
	}
	for _, t := range remote.Topics {
		status.MirroredTopics = append(status.MirroredTopics,
			v1beta1.MirroredTopic{Name: t.Name, AverageLatency: quantityOf(t.AverageLatency), AverageRate: quantityOf(t.AverageRate)})
	}
	slices.SortFunc(status.Connectors, func(a, b v1beta1.Connector) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(status.MirroredTopics, func(a, b v1beta1.MirroredTopic) int { return strings.Compare(a.Name, b.Name) })
}

// quantityOf is zero for what is no number, such as NaN before the first record.
func quantityOf(number json.RawMessage) resource.Quantity {
	quantity, _ := resource.ParseQuantity(strings.Trim(string(number), `"`))
	return quantity
}

// setInSync reports the lag in a condition of its own, which is unknown unless the mirror runs.
func setInSync(obj *v1beta1.Mirror, verdict lifecycle.Verdict) {
	status := map[string]metav1.ConditionStatus{reasonInSync: metav1.ConditionTrue, reasonOutOfSync: metav1.ConditionFalse}[verdict.Reason()]
	meta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{
		Type: v1beta1.InSyncCondition, Status: cmp.Or(status, metav1.ConditionUnknown),
		Reason: verdict.Reason(), Message: verdict.Message(), ObservedGeneration: obj.Generation,
	})
}

func judgeMirror(status v1beta1.MirrorStatus) lifecycle.Verdict {
	if i := slices.IndexFunc(status.Connectors, func(c v1beta1.Connector) bool { return strings.EqualFold(c.Status, "FAILED") }); i >= 0 {
		return lifecycle.Stalled(reasonFailed, "connector %s of mirror %s has failed; see Instaclustr's console", status.Connectors[i].Name, status.ID)
	}
	switch state := strings.ToUpper(status.State); state {
	case "IN_SYNC", "RUNNING":
		return lifecycle.Ready(reasonInSync, "mirror %s is in sync", status.ID)
	case "CREATING":
		return lifecycle.Progressing(reasonProvisioning, "Instaclustr is creating mirror %s", status.ID)
	case "OUT_OF_SYNC", "STALE_TOPIC":
		// Lag comes and goes with the traffic, and is no commit's doing.
		return lifecycle.Ready(reasonOutOfSync, "mirror %s runs, and is %s; status.mirroredTopics has each topic's latency", status.ID, state)
	case "FAILED":
		return lifecycle.Stalled(reasonFailed, "mirror %s has failed; see Instaclustr's console", status.ID)
	default:
		return lifecycle.Progressing(reasonUnknownState, "Instaclustr reports the state %q for mirror %s", status.State, status.ID)
	}
}
