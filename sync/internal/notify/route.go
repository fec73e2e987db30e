package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Route is an Alert's rule for which events go to its Provider.
type Route struct {
	Alert *notificationv1.Alert

	sameNamespaceOnly bool
	include, exclude  []*regexp.Regexp
}

// NewRoute compiles an Alert. With sameNamespaceOnly it ignores event sources in other
// namespaces.
func NewRoute(alert *notificationv1.Alert, sameNamespaceOnly bool) (Route, error) {
	include, err := compile("spec.inclusionList", alert.Spec.InclusionList)
	if err != nil {
		return Route{}, err
	}
	exclude, err := compile("spec.exclusionList", alert.Spec.ExclusionList)
	if err != nil {
		return Route{}, err
	}
	return Route{alert, sameNamespaceOnly, include, exclude}, nil
}

func compile(field string, patterns []string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", field, i, err)
		}
	}
	return compiled, nil
}

// Matches reports whether the Alert sends an event.
func (r Route) Matches(e *Event) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(e.Message) }
	return MatchesSource(r.Alert, e, r.sameNamespaceOnly) &&
		(r.Alert.Spec.EventSeverity != eventv1.EventSeverityError || e.Severity == eventv1.EventSeverityError) &&
		(len(r.include) == 0 || slices.ContainsFunc(r.include, matches)) &&
		!slices.ContainsFunc(r.exclude, matches)
}

// MatchesSource reports whether one of an Alert's sources is the object of an event.
func MatchesSource(alert *notificationv1.Alert, e *Event, sameNamespaceOnly bool) bool {
	object := e.InvolvedObject
	if alert.Spec.Suspend || sameNamespaceOnly && object.Namespace != alert.Namespace {
		return false
	}
	return slices.ContainsFunc(alert.Spec.EventSources, func(source receiverv1.CrossNamespaceObjectReference) bool {
		return source.Kind == object.Kind &&
			cmp.Or(source.Namespace, alert.Namespace) == object.Namespace &&
			(source.Name == object.Name || source.Name == "*") &&
			labels.SelectorFromValidatedSet(source.MatchLabels).Matches(e.Labels)
	})
}

// Namespaces are those in which the route can cover something.
func (r Route) Namespaces() []string {
	var namespaces []string
	for _, source := range r.Alert.Spec.EventSources {
		if namespace := cmp.Or(source.Namespace, r.Alert.Namespace); !r.sameNamespaceOnly || namespace == r.Alert.Namespace {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

// ProviderOf names an Alert's Provider.
func ProviderOf(alert *notificationv1.Alert) types.NamespacedName {
	return types.NamespacedName{Namespace: alert.Namespace, Name: alert.Spec.ProviderRef.Name}
}
