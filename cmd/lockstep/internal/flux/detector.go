package flux

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
	"github.com/lockstep-gitops/lockstep/sync"
)

const (
	// drainPoll is how often the pods of a stopped controller are looked for.
	drainPoll = 500 * time.Millisecond
	// maxDiscoveryPoll is the longest pause between two looks for a kind that is not served.
	maxDiscoveryPoll = time.Minute
)

// A Detector tells which of Flux's controllers would reconcile the same objects as Lockstep.
type Detector struct {
	Client client.WithWatch
	// Namespaces are where to look. A Lockstep that serves all namespaces also looks everywhere
	// else, for the controllers of the optional kinds.
	Namespaces []string
	// WatchNamespace is the only namespace that Lockstep serves, or empty.
	WatchNamespace string
	Shard          labels.Selector
	// Replaces names the controllers whose work Lockstep has been given.
	Replaces []string
}

// A Division says which work is Flux's.
type Division struct {
	// Running are the controllers that have replicas, or still have a pod.
	Running sync.FluxControllers

	definitions definitions
	// replaced names the controllers that the user or a take-over has given to Lockstep.
	replaced []string
}

// Presumed names the controllers that are not seen to run, but keep their optional kinds: Lockstep
// has not replaced them, and the CRDs are not its own. Such a controller may run under other
// labels, outside the cluster, or be stopped for a moment.
func (d Division) Presumed() (controllers []string) {
	for _, c := range []struct {
		name string
		runs bool
	}{{Helm, d.Running.Helm}, {Source, d.Running.Charts}, {Watcher, d.Running.Watcher}} {
		if found := d.definitions.of(c.name); !c.runs && found.isServed && found.isForeign && !slices.Contains(d.replaced, c.name) {
			controllers = append(controllers, c.name)
		}
	}
	return controllers
}

// Left returns the work that Lockstep must leave alone. That includes the kinds without a CRD, since
// nobody knows yet whose it will be.
func (d Division) Left() sync.FluxControllers {
	isLeft := func(controller string) bool {
		return !d.definitions.of(controller).isServed || slices.Contains(d.Presumed(), controller)
	}
	left := d.Running
	left.Helm, left.Charts, left.Watcher = left.Helm || isLeft(Helm), left.Charts || isLeft(Source), left.Watcher || isLeft(Watcher)
	return left
}

// needsSameControllers reports whether a manager that was built for one division suits the other.
func (d Division) needsSameControllers(other Division) bool {
	return d.Left() == other.Left() &&
		slices.EqualFunc(d.definitions[:], other.definitions[:], func(a, b definition) bool { return a.isServed == b.isServed })
}

// A detection is the result of listing Flux's Deployments and CRDs once.
type detection struct {
	Division

	lists []listwatch.List
	// No event tells when a pod is gone, or when discovery has a kind.
	draining, awaitsDiscovery bool
}

// Detect returns the present division.
func (det Detector) Detect(ctx context.Context) (Division, error) {
	s, err := det.list(ctx, definitions{})
	return s.Division, err
}

func (det Detector) list(ctx context.Context, known definitions) (detection, error) {
	s := detection{Division: Division{replaced: slices.Clone(det.Replaces)}}
	namespaces := det.Namespaces
	if det.WatchNamespace == "" {
		namespaces = append([]string{metav1.NamespaceAll}, namespaces...)
	}
	for _, namespace := range namespaces {
		var list appsv1.DeploymentList
		options := []client.ListOption{client.InNamespace(namespace), partOfFlux}
		if err := det.Client.List(ctx, &list, options...); apierrors.IsForbidden(err) {
			continue // Whoever denies Lockstep this list must keep Flux apart from it.
		} else if err != nil {
			return s, fmt.Errorf("looking for Flux's controllers: %w", err)
		}
		s.lists = append(s.lists, listwatch.List{Kind: &appsv1.DeploymentList{}, Options: options, Version: list.ResourceVersion})
		for i := range list.Items {
			if err := det.consider(ctx, &s, &list.Items[i]); err != nil {
				return s, err
			}
		}
		if namespace == metav1.NamespaceAll {
			break
		}
	}
	err := det.readDefinitions(ctx, &s, known)
	return s, err
}

func (det Detector) consider(ctx context.Context, s *detection, d *appsv1.Deployment) error {
	name := component(d)
	isNear := slices.Contains(det.Namespaces, d.Namespace) || slices.Contains(det.Namespaces, metav1.NamespaceAll)
	if !det.overlaps(d) || !isNear && name != Helm && name != Source && name != Watcher {
		return nil
	}
	if !deployment.HasReplicas(d) {
		if isNear && isAdopted(d) {
			s.replaced = append(s.replaced, name)
		}
		if lingers, err := deployment.HasPods(ctx, det.Client, d); !lingers {
			return err
		}
		s.draining = true
	}
	switch name {
	case Source:
		s.Running.Source, s.Running.Charts = s.Running.Source || isNear, true
	case Kustomize:
		s.Running.Kustomize = true
	case Helm:
		s.Running.Helm = true
	case Watcher:
		s.Running.Watcher = true
	case Notification:
		s.Running.EventsURL = fmt.Sprintf("http://%s.%s.svc/", Notification, d.Namespace)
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

// AwaitChange returns once Lockstep needs other controllers than for a division, or ctx ends.
func (det Detector) AwaitChange(ctx context.Context, known Division) {
	for discoveryPoll := drainPoll; ctx.Err() == nil; {
		s, err := det.list(ctx, known.definitions)
		var poll time.Duration
		switch {
		case err == nil && !s.needsSameControllers(known):
			return
		case err != nil || s.draining:
			poll = drainPoll
		case s.awaitsDiscovery:
			poll, discoveryPoll = discoveryPoll, min(2*discoveryPoll, maxDiscoveryPoll)
		}
		if det.awaitEvent(ctx, s.lists, poll) {
			discoveryPoll = drainPoll
		}
	}
}

// awaitEvent reports whether one of the lists may have changed. It returns after poll at the
// latest, unless that is zero.
func (det Detector) awaitEvent(ctx context.Context, lists []listwatch.List, poll time.Duration) bool {
	ctx, stop := context.WithCancel(ctx)
	var watches wait.Group
	defer watches.Wait()
	defer stop()
	var timeout <-chan time.Time
	if poll > 0 {
		timeout = time.After(poll)
	}
	for _, list := range lists {
		watches.Start(func() {
			defer stop()
			list.AwaitEvent(ctx, det.Client)
		})
	}
	select {
	case <-ctx.Done():
		return true
	case <-timeout:
		return false
	}
}
