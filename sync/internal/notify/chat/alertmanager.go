package chat

import (
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

type firingAlert struct {
	Status      string            `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt,omitzero"`
}

// alertmanager gives an alert Flux's labels, which routes and silences match.
func alertmanager(_ Endpoint, e *notify.Event) ([]byte, error) {
	object, reason := e.InvolvedObject, strings.ToLower(e.Reason)
	if reason != "" {
		reason = strings.ToUpper(reason[:1]) + reason[1:]
	}
	a := firingAlert{Status: "firing", StartsAt: e.Timestamp.UTC(), Annotations: map[string]string{"message": e.Message}}
	if !e.EndedAt.IsZero() {
		a.Status, a.EndsAt = "resolved", e.EndedAt.UTC()
	}
	a.Labels = labels.Merge(e.Metadata, labels.Set{
		"alertname": "Flux" + object.Kind + reason, "severity": e.Severity, "reason": e.Reason,
		"kind": object.Kind, "name": object.Name, "namespace": object.Namespace, "reportingcontroller": e.ReportingController,
	})
	if summary, ok := a.Labels["summary"]; ok {
		a.Annotations["summary"] = summary
		delete(a.Labels, "summary")
	}
	return json.Marshal([]firingAlert{a})
}
