package commitstatus

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	eventsourcev1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// route is an Alert's rule for which verdicts go to its Provider.
type route struct {
	alert            *notificationv1.Alert
	confined         bool
	include, exclude []*regexp.Regexp
}

// newRoute compiles an Alert. A confined one covers only its own namespace.
func newRoute(alert *notificationv1.Alert, confined bool) (route, error) {
	include, err := compile("spec.inclusionList", alert.Spec.InclusionList)
	if err != nil {
		return route{}, err
	}
	exclude, err := compile("spec.exclusionList", alert.Spec.ExclusionList)
	if err != nil {
		return route{}, err
	}
	return route{alert, confined, include, exclude}, nil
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

func (r route) carries(ks *kustomizev1.Kustomization, v verdict) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(v.message) }
	return covers(r.alert, ks, r.confined) &&
		(r.alert.Spec.EventSeverity != "error" || v.state == forge.Failure) &&
		(len(r.include) == 0 || slices.ContainsFunc(r.include, matches)) &&
		!slices.ContainsFunc(r.exclude, matches)
}

// covers reports whether one of an Alert's event sources is the Kustomization.
func covers(alert *notificationv1.Alert, ks *kustomizev1.Kustomization, confined bool) bool {
	if alert.Spec.Suspend || confined && ks.Namespace != alert.Namespace {
		return false
	}
	return slices.ContainsFunc(alert.Spec.EventSources, func(source eventsourcev1.CrossNamespaceObjectReference) bool {
		return source.Kind == kustomizev1.KustomizationKind &&
			cmp.Or(source.Namespace, alert.Namespace) == ks.Namespace &&
			(source.Name == ks.Name || source.Name == "*") &&
			labels.SelectorFromValidatedSet(source.MatchLabels).Matches(labels.Set(ks.Labels))
	})
}

// namespaces are those in which the route can cover something.
func (r route) namespaces() []string {
	var namespaces []string
	for _, source := range r.alert.Spec.EventSources {
		if namespace := cmp.Or(source.Namespace, r.alert.Namespace); !r.confined || namespace == r.alert.Namespace {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}
