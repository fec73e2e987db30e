package engine

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

const watchSelector = meta.LabelKeyWatch + "=" + meta.LabelValueWatchEnabled

// references is the cache of the ConfigMaps and Secrets that an app reads. They are in this
// cluster, whatever the app's.
type references struct {
	// data is nil until they have been read.
	data    map[app.Reference]app.Entries
	isStale bool
	// keys are nil unless the app decrypts.
	keys kustomize.Keys
	// writers are the apps that apply the ConfigMaps, as they were after those had been read.
	writers map[app.Key]*app.App
	// versions are those of the ones that are labelled to be watched.
	versions map[cluster.Ref]cluster.Hash
}

func (r references) needReading() bool { return r.data == nil || r.isStale }

// writersOr returns a cache's graph, but with the writers that the cache has yet to catch up with.
func (r references) writersOr(cached app.Graph) app.Graph {
	return func(key app.Key) *app.App {
		found, writer := cached(key), r.writers[key]
		if found == nil || writer == nil {
			return found
		}
		if order, err := resourceversion.CompareResourceVersion(found.Object.GetResourceVersion(), writer.Object.GetResourceVersion()); err == nil && order >= 0 {
			return found
		}
		return writer
	}
}

// readReferences reads an app's variables and keys, unless the last are fresh. After an error
// it returns the last.
func (e *engine) readReferences(ctx context.Context, a *app.App, last references) (references, error) {
	if !last.needReading() {
		return last, nil
	}
	read := references{data: map[app.Reference]app.Entries{}, writers: map[app.Key]*app.App{}, versions: last.versions}
	for _, reference := range a.ReferencesFor(app.DecryptionKeys, app.Variables, app.Values) {
		entries, err := reference.Read(ctx, e.api, a.Namespace)
		if apierrors.IsNotFound(err) {
			err = missingReferenceError{err, reference.Ref(a.Namespace)}
		}
		switch {
		case reference.Optional && apierrors.IsNotFound(err) && reference.Use == app.Values:
			continue
		case reference.Optional && apierrors.IsNotFound(err):
		case err != nil && reference.Use != app.DecryptionKeys:
			return last, fmt.Errorf("%s: %s/%s/%s: %w", reference.Use, reference.Kind, a.Namespace, reference.Name, err)
		case err != nil:
			return last, fmt.Errorf("%s: %w", reference.Use, err)
		}
		if read.data[reference] = entries; !reference.IsSecret() && entries.Owner != (app.Key{}) {
			read.writers[entries.Owner] = e.current(ctx, entries.Owner)
		}
	}
	if a.Decrypts {
		var err error
		if read.keys, err = e.keysOf(ctx, a, read.data); err != nil {
			return last, fmt.Errorf("spec.decryption: %w", err)
		}
	}
	return read, nil
}

func (e *engine) keysOf(ctx context.Context, a *app.App, data map[app.Reference]app.Entries) (kustomize.Keys, error) {
	var entries map[string]string
	for _, secret := range a.ReferencesFor(app.DecryptionKeys) {
		entries = data[secret].Data
	}
	return e.Cloud.Keys(ctx, identity.Request{Namespace: a.Namespace, ServiceAccount: a.DecryptionAccount}, entries)
}

// watchReferences subscribes an app to its references, and returns the versions of those
// that are labelled to be watched. A release's need no label.
func (e *engine) watchReferences(ctx context.Context, a *app.App) map[cluster.Ref]cluster.Hash {
	scopes, versions := sets.New[cluster.Scope](), map[cluster.Ref]cluster.Hash{}
	for _, reference := range a.References {
		ref := reference.Ref(a.Namespace)
		scope := cluster.Scope{Ref: cluster.Ref{GVK: ref.GVK, Namespace: ref.Namespace}, Selector: watchSelector}
		if a.IsRelease() {
			scope = cluster.Scope{Ref: ref, EveryVersion: true}
		}
		scopes.Insert(scope)
		e.referenceWatches.Open(ctx, a.Key, sets.New(scope))
		seen, _ := e.referenceWatches.Lookup(scope, ref)
		versions[ref] = seen.Fingerprint
	}
	e.referenceWatches.Retain(a.Key, scopes)
	return versions
}
