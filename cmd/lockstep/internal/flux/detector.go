package flux

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
	"github.com/lockstep-gitops/lockstep/sync"
)

// drainPoll is how often the pods of a stopped controller are looked for.
const drainPoll = 500 * time.Millisecond

// A Detector tells which of Flux's controllers would reconcile the same objects as Lockstep.
type Detector struct {
	Client client.WithWatch
	// Namespaces are where to look.
	Namespaces []string
	// WatchNamespace is the only namespace that Lockstep serves, or empty.
	WatchNamespace string
	Shard          labels.Selector
}

// A detection is the result of listing Flux's Deployments once.
type detection struct {
	sync.FluxControllers

	// versions are those of the lists, by namespace.
	versions map[string]string
	draining bool
}

// Detect returns the controllers that run, or still have a pod.
func (det Detector) Detect(ctx context.Context) (sync.FluxControllers, error) {
	s, err := det.list(ctx)
	return s.FluxControllers, err
}

func (det Detector) list(ctx context.Context) (detection, error) {
	s := detection{versions: map[string]string{}}
	for _, namespace := range det.Namespaces {
		var list appsv1.DeploymentList
		if err := det.Client.List(ctx, &list, client.InNamespace(namespace), partOfFlux); apierrors.IsForbidden(err) {
			continue // Whoever denies Lockstep this list must keep Flux apart from it.
		} else if err != nil {
			return s, fmt.Errorf("looking for Flux's controllers: %w", err)
		}
		s.versions[namespace] = list.ResourceVersion
		for i := range list.Items {
			if err := det.consider(ctx, &s, &list.Items[i]); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

func (det Detector) consider(ctx context.Context, s *detection, d *appsv1.Deployment) error {
	if !det.overlaps(d) {
		return nil
	}
	if !deployment.HasReplicas(d) {
		if lingers, err := deployment.HasPods(ctx, det.Client, d); !lingers {
			return err
		}
		s.draining = true
	}
	switch component(d) {
	case Source:
		s.Source = true
	case Kustomize:
		s.Kustomize = true
	case Notification:
		s.EventsURL = fmt.Sprintf("http://%s.%s.svc/", Notification, d.Namespace)
	}
	return nil
}

func (det Detector) overlaps(d *appsv1.Deployment) bool {
	if valueOf(d, "watch-all-namespaces") == "false" && det.WatchNamespace != "" && det.WatchNamespace != d.Namespace {
		return false
	}
	theirs, err := labels.Parse(valueOf(d, "watch-label-selector"))
	return err != nil || !Disjoint(theirs, det.Shard)
}

// Disjoint reports whether no object can match both selectors.
func Disjoint(a, b labels.Selector) bool {
	first, _ := a.Requirements()
	second, _ := b.Requirements()
	byKey := map[string][]labels.Requirement{}
	for _, requirement := range slices.Concat(first, second) {
		byKey[requirement.Key()] = append(byKey[requirement.Key()], requirement)
	}
	for key, requirements := range byKey {
		// A label is absent, has a value that is named, or has any other.
		candidates := []labels.Set{{}, {key: "any other"}}
		for _, requirement := range requirements {
			for _, value := range requirement.ValuesUnsorted() {
				candidates = append(candidates, labels.Set{key: value})
			}
		}
		compares := func(r labels.Requirement) bool {
			return r.Operator() == selection.GreaterThan || r.Operator() == selection.LessThan
		}
		both := labels.NewSelector().Add(requirements...)
		if !slices.ContainsFunc(requirements, compares) && !slices.ContainsFunc(candidates, func(set labels.Set) bool { return both.Matches(set) }) {
			return true
		}
	}
	return false
}

// AwaitChange returns once the controllers are no longer those given, or ctx ends.
func (det Detector) AwaitChange(ctx context.Context, known sync.FluxControllers) {
	for ctx.Err() == nil {
		s, err := det.list(ctx)
		if err == nil && s.FluxControllers != known {
			return
		}
		det.awaitEvent(ctx, s.versions, err != nil || s.draining)
	}
}

// awaitEvent returns when a Deployment may have changed since the lists of these versions.
// With poll it returns after drainPoll at the latest.
func (det Detector) awaitEvent(ctx context.Context, versions map[string]string, poll bool) {
	ctx, stop := context.WithCancel(ctx)
	var watches wait.Group
	defer watches.Wait()
	defer stop()
	if poll {
		defer time.AfterFunc(drainPoll, stop).Stop()
	}
	for namespace, version := range versions {
		watches.Start(func() {
			defer stop()
			deployment.AwaitEvent(ctx, det.Client, namespace, partOfFlux, version)
		})
	}
	<-ctx.Done()
}
