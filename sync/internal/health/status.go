package health

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A condition is an entry of status.conditions, in whatever types it was written.
type condition struct {
	kind, reason, message string
	status                metav1.ConditionStatus
	// generation is the observed one, or 0 if the condition does not say.
	generation int64
}

// conditionsOf reads a list of conditions, or a map of them by type. It reports false if the
// status or its conditions are something else.
func conditionsOf(obj *unstructured.Unstructured) (conditions []condition, readable bool) {
	field, _, err := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions")
	readable = err == nil
	add := func(key string, entry any) {
		if fields, ok := entry.(map[string]any); ok {
			conditions = append(conditions, readCondition(key, fields))
		} else if entry != nil {
			readable = false
		}
	}
	switch entries := field.(type) {
	case nil:
	case []any:
		for _, entry := range entries {
			add("", entry)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			add(key, entries[key])
		}
	default:
		readable = false
	}
	return conditions, readable
}

func readCondition(key string, fields map[string]any) condition {
	text := func(name, otherwise string) string {
		if fields[name] == nil {
			return otherwise
		}
		return fmt.Sprint(fields[name])
	}
	c := condition{kind: text("type", key), reason: text("reason", ""), message: text("message", ""), status: metav1.ConditionUnknown}
	for _, status := range []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse} {
		if strings.EqualFold(text("status", ""), string(status)) {
			c.status = status
		}
	}
	c.generation, _ = asGeneration(fields["observedGeneration"])
	return c
}

// findCondition returns one with no status if the object has none of a type.
func findCondition(obj *unstructured.Unstructured, kind string) condition {
	conditions, _ := conditionsOf(obj)
	if i := slices.IndexFunc(conditions, func(c condition) bool { return c.kind == kind }); i >= 0 {
		return conditions[i]
	}
	return condition{kind: kind}
}

// asGeneration reads a whole number, also from a string. Some controllers store a hash in its
// place, which says nothing that can be compared.
func asGeneration(value any) (int64, bool) {
	switch value := value.(type) {
	case int64:
		return value, true
	case float64:
		return int64(value), value == float64(int64(value))
	case string:
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	default:
		return 0, false
	}
}

// observedGeneration reports false if the status has none, or the object no generation.
func observedGeneration(obj *unstructured.Unstructured) (int64, bool) {
	field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "observedGeneration")
	observed, ok := asGeneration(field)
	// No object is changed so often that a hash of digits could be taken for its generation.
	const longestLead = 1_000_000
	_, isText := field.(string)
	isHash := isText && observed > obj.GetGeneration()+longestLead
	return observed, ok && !isHash && obj.GetGeneration() != 0
}

// isStale reports whether a condition speaks of another spec than the object's.
func (c condition) isStale(obj *unstructured.Unstructured) bool {
	return c.generation != 0 && obj.GetGeneration() != 0 && c.generation != obj.GetGeneration()
}

// withStatus returns a shallow copy of an object with another status, or with none for nil.
func withStatus(obj *unstructured.Unstructured, status map[string]any) *unstructured.Unstructured {
	fields := maps.Clone(obj.Object)
	if fields["status"] = status; status == nil {
		delete(fields, "status")
	}
	return &unstructured.Unstructured{Object: fields}
}
