package cluster

import (
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Presence is what a watch knows of an object's existence.
type Presence int

const (
	// Unknown means that no working watch covers the object.
	Unknown Presence = iota
	// Absent means that the object is gone, or has no owner labels.
	Absent
	// Present also covers a spent object that the cluster has removed.
	Present
)

// view is the newest known state of the objects under one watch. A reflector
// feeds it, and so do the answers to Lockstep's own requests, so that a watch
// that lags never makes a fresh write look like drift.
type view struct {
	// changed hears of each object whose observation changed. A missing side is zero.
	changed func(name string, before, after Observation)
	// recovered hears when the view becomes trustworthy.
	recovered func()

	mu       sync.Mutex
	objects  map[types.NamespacedName]versioned
	version  string // The reflector has delivered everything up to here.
	listed   bool
	watching bool
}

// versioned is an observation, and the resource version that it was made at.
type versioned struct {
	Observation
	version string
	removed bool
}

func (v *view) lookup(key types.NamespacedName) (Observation, Presence) {
	v.mu.Lock()
	defer v.mu.Unlock()
	seen, ok := v.objects[key]
	switch {
	case !v.trusted():
		return Observation{}, Unknown
	case !ok:
		return Observation{}, Absent
	default:
		return seen.Observation, Present
	}
}

// trusted also needs versions that can be ordered, which an aggregated API
// server does not have to give.
func (v *view) trusted() bool {
	_, err := resourceversion.CompareResourceVersion(v.version, v.version)
	return v.listed && v.watching && err == nil
}

// record takes the answer to a request, unless the watch is already past it.
func (v *view) record(key types.NamespacedName, seen versioned) {
	v.mu.Lock()
	defer v.mu.Unlock()
	old := v.objects[key]
	if notAfter(seen.version, v.version) || notAfter(seen.version, old.version) {
		return
	}
	v.objects[key] = seen
	if old.Owner != seen.Owner {
		// The watch will find nothing new, and the former owner must hear of it.
		v.changed(key.Name, old.Observation, Observation{})
	}
}

// forget drops the memory of a spent object that is gone.
func (v *view) forget(key types.NamespacedName) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.objects[key].removed {
		delete(v.objects, key)
	}
}

func (v *view) setWatching(watching bool) {
	v.transact(func() { v.watching = watching })
}

// transact makes an edit under the lock, and announces a recovery.
func (v *view) transact(edit func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	wasTrusted := v.trusted()
	edit()
	if v.trusted() && !wasTrusted {
		v.recovered()
	}
}

func (v *view) put(key types.NamespacedName, seen versioned) {
	old := v.objects[key]
	if after(old.version, seen.version) {
		return
	}
	if seen.removed && !seen.Spent() {
		delete(v.objects, key)
		v.changed(key.Name, old.Observation, Observation{})
		return
	}
	v.objects[key] = seen
	if old.Observation != seen.Observation {
		v.changed(key.Name, old.Observation, seen.Observation)
	}
}

// Add implements cache.ReflectorStore.
func (v *view) Add(obj any) error { return v.deliver(obj, false) }

// Update implements cache.ReflectorStore.
func (v *view) Update(obj any) error { return v.deliver(obj, false) }

// Delete implements cache.ReflectorStore.
func (v *view) Delete(obj any) error { return v.deliver(obj, true) }

// Resync implements cache.ReflectorStore.
func (v *view) Resync() error { return nil }

func (v *view) deliver(obj any, removed bool) error {
	key, seen, err := observeVersion(obj)
	if err != nil {
		return err
	}
	seen.removed = removed
	v.transact(func() {
		v.version = seen.version
		v.put(key, seen)
	})
	return nil
}

// Replace implements cache.ReflectorStore.
func (v *view) Replace(list []any, version string) error {
	listed := make(map[types.NamespacedName]versioned, len(list))
	for _, obj := range list {
		key, seen, err := observeVersion(obj)
		if err != nil {
			return err
		}
		listed[key] = seen
	}
	v.transact(func() {
		for key, old := range v.objects {
			if _, ok := listed[key]; !ok {
				v.put(key, versioned{Observation: Vanished(old.Observation), version: version, removed: true})
			}
		}
		for key, seen := range listed {
			v.put(key, seen)
		}
		v.version, v.listed = version, true
	})
	return nil
}

// Vanished is the last observation of an object that went while nobody watched.
// One that expires is taken to have completed, as Flux takes it.
func Vanished(last Observation) Observation {
	if last.Expires && last.Health.State == health.Progressing {
		last.Health = health.Verdict{State: health.Healthy}
	}
	return last
}

func observeVersion(obj any) (types.NamespacedName, versioned, error) {
	meta, ok := obj.(metav1.Object)
	if !ok {
		return types.NamespacedName{}, versioned{}, fmt.Errorf("a watch delivered a %T", obj)
	}
	seen := versioned{version: meta.GetResourceVersion()}
	if whole, ok := obj.(*unstructured.Unstructured); ok {
		seen.Observation = Observe(whole)
	} else {
		seen.Observation = observeMetadata(meta)
	}
	return types.NamespacedName{Namespace: meta.GetNamespace(), Name: meta.GetName()}, seen, nil
}

// after and notAfter are both false for versions that cannot be ordered, such
// as an empty one.
func after(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

func notAfter(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order <= 0
}
