package plan

import (
	"context"
	"encoding/base64"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

// lookups answers the templates of one pair, with the shapes of objects. Only the chart of the base
// has the cluster asked. Whatever else the change looks up is not found.
type lookups struct {
	// client is nil if nothing is to be asked.
	client  *cluster.Client
	public  *Chart
	answers map[render.Query][]byte
	// areMade is set once a template has looked something up.
	areMade bool
}

func (l *lookups) answer(ctx context.Context, query render.Query) ([]byte, error) {
	if _, isKnown := l.answers[query]; !isKnown && l.client != nil {
		found, _ := helm.Lookup(ctx, l.client, query) // An error may quote the server, and finds nothing.
		l.answers[query] = shapeOfAnswer(found, query, l.public.mentions)
	}
	l.areMade = true
	return l.answers[query], nil
}

// shapeOfAnswer keeps what the query itself says of the object.
func shapeOfAnswer(answer []byte, query render.Query, isPublic func(key string) bool) []byte {
	var found map[string]any
	if json.Unmarshal(answer, &found) != nil {
		return nil
	}
	isKnown := func(key string) bool { return key == "items" || key == "data" || key == "metadata" || isPublic(key) }
	shape := unstructured.Unstructured{}
	shape.Object, _ = shapeOf(found, isKnown).(map[string]any)
	objects, _ := shape.Object["items"].([]any)
	if query.Name != "" {
		shape.SetName(query.Name)
		shape.SetNamespace(query.Namespace)
		objects = []any{shape.Object}
	}
	for _, item := range objects {
		obj, _ := item.(map[string]any)
		if data, _ := obj["data"].(map[string]any); query.Kind == secretKind {
			for key := range data {
				data[key] = base64.StdEncoding.EncodeToString([]byte(standInValue))
			}
		}
	}
	text, _ := json.Marshal(shape.Object) // It was decoded from JSON.
	return text
}
