package app

import (
	"context"
	"io/fs"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A Kind translates between one of Flux's types and an [App]. Its methods take objects
// that New or NewList made.
type Kind interface {
	GroupVersionKind() schema.GroupVersionKind
	// Controller is the name of Flux's controller for the kind. Statuses and events are
	// written under it, so that either program can take over from the other.
	Controller() string
	New() kube.Object
	NewList() client.ObjectList

	// Describe shares memory with the object, and copies little.
	Describe(client.Object) *App
	// Render gives the app's objects. It returns the cache's result if nothing that was
	// read has changed.
	Render(context.Context, *App, Inputs, *kustomize.Cache) (*kustomize.Result, error)
	// WriteStatus puts a status into the object.
	WriteStatus(client.Object, Status)
}

// A RevisionLister is a Kind whose apps have numbered revisions, as Helm's releases do.
type RevisionLister interface {
	// Revisions are newest first. It leaves out what it may not read.
	Revisions(context.Context, client.Reader, *App) []Revision
}

// A Revision is one of a release.
type Revision struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	// Status is in Helm's words. Chart has the version, and is empty if only Helm's storage knows it.
	Status     string `json:"status"`
	Chart      string `json:"chart,omitempty"`
	AppVersion string `json:"appVersion,omitempty"`
}

// Inputs are all that a render reads besides the spec.
type Inputs struct {
	Files fs.FS
	// Data has the entries of each reference that exists.
	Data map[Reference]map[string]string
	// Keys are for an app that decrypts.
	Keys   kustomize.Keys
	Limits kustomize.Limits
	// SecretSpec are the fields of the spec that have secret values, and SecretData those of
	// each ConfigMap. All of a Secret's have.
	SecretSpec kustomize.Fields
	SecretData map[Reference]kustomize.Fields

	// Withhold is set for a plan. Nothing is decrypted then, and a value that has
	// [kustomize.StandInPrefix] in it stays unknown.
	Withhold bool
	// Partial is set if Data may lack references that exist.
	Partial bool
}

// Kinds are the kinds of app that a process knows.
type Kinds []Kind

// Of returns the kind of an app, or nil.
func (ks Kinds) Of(key Key) Kind {
	for _, kind := range ks {
		if kind.GroupVersionKind().Kind == key.Kind {
			return kind
		}
	}
	return nil
}

// Parse returns the app that a manifest declares. It is nil for another kind of object, and
// for one that does not fit its type.
func (ks Kinds) Parse(manifest *unstructured.Unstructured) *App {
	for _, kind := range ks {
		if manifest.GroupVersionKind().GroupKind() != kind.GroupVersionKind().GroupKind() {
			continue
		}
		if obj := kind.New(); runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, obj) == nil {
			return kind.Describe(obj)
		}
	}
	return nil
}

// A Lister reads the apps of all kinds, from a manager's cache or from the API server.
type Lister struct {
	Reader client.Reader
	Kinds  Kinds
	// API, if set, is what Reader is a cache of.
	API client.Reader
	// Following is about the apps of generated artifacts. IsConfined is set if a generator may
	// not use the sources of another namespace.
	Following  Following
	IsConfined bool
	// Charts, if set, is a cache of the HelmCharts that a chartRef can name.
	Charts client.Reader
}

// Uncached returns a Lister that cannot lag behind an object that has been read before.
func (l Lister) Uncached() Lister {
	if l.API != nil {
		l.Reader = l.API
	}
	return l
}

// Get reads one app.
func (l Lister) Get(ctx context.Context, key Key) (*App, error) {
	a, err := l.getUnlinked(ctx, key)
	if err != nil {
		return nil, err
	}
	return l.Link(ctx, a), nil
}

func (l Lister) getUnlinked(ctx context.Context, key Key) (*App, error) {
	kind := l.Kinds.Of(key)
	if kind == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: key.Kind}, key.Name)
	}
	obj := kind.New()
	if err := l.Reader.Get(ctx, key.ObjectKey(), obj, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return kind.Describe(obj), nil
}

// List reads the apps that options select, in no order.
func (l Lister) List(ctx context.Context, options ...client.ListOption) (apps []*App, _ error) {
	for _, kind := range l.Kinds {
		list := kind.NewList()
		if err := l.Reader.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); isOutOfReach(err) && kind.GroupVersionKind().Kind != DefaultKind {
			continue
		} else if err != nil {
			return nil, err
		}
		apps = slices.Grow(apps, apimeta.LenList(list))
		err := apimeta.EachListItem(list, func(item runtime.Object) error {
			if obj, ok := item.(client.Object); ok {
				apps = append(apps, kind.Describe(obj))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	l.linkAll(ctx, apps)
	return apps, nil
}

// Graph reads each app when a walk gets to it. One that cannot be read counts as missing.
func (l Lister) Graph(ctx context.Context) Graph {
	return func(key Key) *App {
		found, _ := l.Get(ctx, key)
		return found
	}
}

// isOutOfReach is true of a kind that the cluster lacks, or that a command's user has no rights for.
func isOutOfReach(err error) bool { return apimeta.IsNoMatchError(err) || apierrors.IsForbidden(err) }
