// Package app is the one view of an app, whatever its kind: what it asks for, how it
// relates to other apps, and how it is doing. Only a kind's own controller knows Flux's type.
package app

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Key names an app. Apps of two kinds may share a name.
type Key = cluster.Owner

// App is one version of an app's object. Nobody edits it, nor what it refers to.
type App struct {
	Key
	// Object has the metadata. It is what events and readyExprs are about.
	Object client.Object

	// Parent is the app that applies this one. It is zero if there is none, or if it applies itself.
	Parent    Key
	DependsOn []Dependency

	// Source is the one whose revisions declare the objects, and Path their folder. A release has
	// that of the app above it, and an app of a generated artifact the one behind that: see [Lister.Link].
	Source snapshot.Source
	Path   string
	// Artifact is zero unless the files are those of an artifact that is generated from Source.
	Artifact snapshot.Source
	// Lineage is zero unless its files or its chart are generated.
	Lineage generator.Lineage
	// Chart is zero unless the objects come from a chart, and not from the files of Source.
	Chart snapshot.Source
	// HasChartRef is set if the spec names that object, and has no template for it.
	HasChartRef bool
	// ChartSource is what a HelmChart is made from, or zero. ChartRepository is the same if it is a
	// GitRepository, and ChartPaths are then the chart's folder and its values files there.
	ChartSource     snapshot.Source
	ChartRepository snapshot.Source
	ChartPaths      []string
	// ServesReleases is set if the HelmReleases among its objects are apps too, and not left to Flux.
	ServesReleases bool
	// References are the ConfigMaps and Secrets that it reads.
	References []Reference
	// Decrypts is set if it opens what SOPS has encrypted. DecryptionAccount is the service
	// account that its spec names for that, if any.
	Decrypts          bool
	DecryptionAccount string
	// Remote is set if it applies to another cluster.
	Remote bool

	Suspended bool
	// ShapesObjects is set if the spec has text that ends up in the objects, such as a patch.
	ShapesObjects bool
	// ValueFields are the fields of the spec that pass values on to the objects.
	ValueFields kustomize.Fields

	Policy Policy
	Status Status
}

// Policy is what an app's spec says of how to apply, watch and delete its objects.
type Policy struct {
	// ServiceAccount is empty if the spec names none.
	ServiceAccount string
	Force          bool
	Ignore         []IgnoreRule
	Drift          DriftPolicy

	// Prune deletes the objects that leave the source.
	Prune bool
	// Unguarded is set for a preview environment, whose deletions need no approval.
	Unguarded bool
	Deletion  DeletionPolicy
	// Propagation is for the deletions of an uninstall. Empty is the background.
	Propagation metav1.DeletionPropagation

	// Wait makes Ready wait for all objects. Without it, Ready waits for HealthChecks.
	Wait         bool
	HealthChecks []meta.NamespacedObjectKindReference
	HealthRules  []fluxkustomize.CustomHealthCheck

	Interval, RetryInterval, Timeout time.Duration
}

// An IgnoreRule leaves some fields, named by JSON pointers, to other controllers.
type IgnoreRule struct {
	Paths []string
	// Target is nil for all objects.
	Target *fluxkustomize.Selector
}

// DriftPolicy says what becomes of a change that someone else makes to an app's object.
type DriftPolicy int

// The drift policies.
const (
	RepairDrift DriftPolicy = iota
	ReportDrift
	IgnoreDrift
)

// DeletionPolicy says what becomes of an app's objects when it is deleted.
type DeletionPolicy int

// The deletion policies.
const (
	Orphan DeletionPolicy = iota
	Delete
	// DeleteAndWait keeps the app until its objects are gone, or until its timeout.
	DeleteAndWait
)

// A Reference is a ConfigMap or a Secret in the app's namespace.
type Reference struct {
	Kind, Name string
	// Key, if set, is the only entry that counts.
	Key      string
	Use      Use
	Optional bool
}

// Use is what an app reads a Reference for. Its value is the field that names it.
type Use string

// The uses.
const (
	Variables      Use = "spec.postBuild.substituteFrom"
	DecryptionKeys Use = "spec.decryption.secretRef"
	Values         Use = "spec.valuesFrom"
	Kubeconfig     Use = "spec.kubeConfig"
)

// IsSecret tells a Secret from a ConfigMap.
func (r Reference) IsSecret() bool { return r.Kind == "Secret" }

// KubeconfigReferences returns what a spec.kubeConfig names, which may be nil.
func KubeconfigReferences(k *meta.KubeConfigReference) []Reference {
	switch {
	case k != nil && k.SecretRef != nil:
		return []Reference{{Kind: "Secret", Name: k.SecretRef.Name, Key: k.SecretRef.Key, Use: Kubeconfig}}
	case k != nil && k.ConfigMapRef != nil:
		return []Reference{{Kind: "ConfigMap", Name: k.ConfigMapRef.Name, Use: Kubeconfig}}
	default:
		return nil
	}
}

// Ref names the object of a reference of an app in a namespace.
func (r Reference) Ref(namespace string) cluster.Ref {
	return cluster.Ref{GVK: corev1.SchemeGroupVersion.WithKind(r.Kind), Namespace: namespace, Name: r.Name}
}

// Entries are the content of a Reference.
type Entries struct {
	Data map[string]string
	// Owner is the app that applies the object, or zero.
	Owner Key
}

// Read returns the entries of a reference of an app in a namespace.
func (r Reference) Read(ctx context.Context, api client.Reader, namespace string) (Entries, error) {
	key := types.NamespacedName{Namespace: namespace, Name: r.Name}
	if !r.IsSecret() {
		var configMap corev1.ConfigMap
		err := api.Get(ctx, key, &configMap)
		return Entries{configMap.Data, cluster.OwnerOf(&configMap)}, err
	}
	var secret corev1.Secret
	err := api.Get(ctx, key, &secret)
	data := make(map[string]string, len(secret.Data))
	for name, value := range secret.Data {
		data[name] = string(value)
	}
	return Entries{data, cluster.OwnerOf(&secret)}, err
}

// ReferencesFor returns the references with some uses, in their order.
func (a *App) ReferencesFor(uses ...Use) []Reference {
	return slices.DeleteFunc(slices.Clone(a.References), func(r Reference) bool { return !slices.Contains(uses, r.Use) })
}

// ReferenceIDs are the inventory IDs of what the app reads: its references, its chart's source,
// and all that its artifact is made by.
func (a *App) ReferenceIDs() (ids []string) {
	for _, reference := range a.References {
		ids = append(ids, reference.Ref(a.Namespace).ID())
	}
	if a.IsRelease() {
		ids = append(ids, SourceRef(a.Chart).ID())
	}
	return append(ids, a.LineageIDs()...)
}

// InputIDs add to ReferenceIDs the source that a release's HelmChart is made from, unless that declares the release.
func (a *App) InputIDs() []string {
	if a.ChartSource == (snapshot.Source{}) || a.ChartSource == a.Source {
		return a.ReferenceIDs()
	}
	return append(a.ReferenceIDs(), SourceRef(a.ChartSource).ID())
}

// Generation is that of the app's spec.
func (a *App) Generation() int64 { return a.Object.GetGeneration() }

// IsRelease reports whether the app's objects come from a chart. Its status names a revision of
// its source only when that has brought news, so that an untouched release costs no request.
func (a *App) IsRelease() bool { return a.Kind == cluster.ReleaseKind }

// IsDeleted reports whether the app's object is terminating.
func (a *App) IsDeleted() bool { return a.Object.GetDeletionTimestamp() != nil }

// HasFinalizer reports whether Lockstep will see to the app's objects before it goes.
func (a *App) HasFinalizer() bool { return controllerutil.ContainsFinalizer(a.Object, kube.Finalizer) }

// DeletesObjects reports whether deleting the app deletes what it applied.
func (a *App) DeletesObjects() bool { return !a.Suspended && a.Policy.Deletion != Orphan }

// Folder is the app's path, as a file system takes it.
func (a *App) Folder() string { return path.Join(".", path.Clean("/"+a.Path)) }

// Child returns the key of the app that one of this app's objects is. An app's object in
// another cluster is none of this one's, whatever its name.
func (a *App) Child(ref cluster.Ref) (Key, bool) {
	key, isApp := ref.AsOwner()
	return key, isApp && !a.Remote && (key.Kind != cluster.ReleaseKind || a.ServesReleases)
}

// SharesKubeconfig reports whether two apps name the same kubeconfig, or none.
func (a *App) SharesKubeconfig(other *App) bool {
	if !a.Remote || !other.Remote {
		return a.Remote == other.Remote
	}
	return a.Namespace == other.Namespace && slices.Equal(a.ReferencesFor(Kubeconfig), other.ReferencesFor(Kubeconfig))
}

// DefaultKind is that of an app whose name is given without one.
const DefaultKind = "Kustomization"

// Name is an app's name for readers who think in one namespace: web, team-a/web, or
// HelmRelease/team-a/web.
func Name(key Key, namespace string) string {
	switch {
	case key.Kind != DefaultKind:
		return key.Ref().String()
	case key.Namespace == namespace:
		return key.Name
	default:
		return key.String()
	}
}

// LocalName tells an app from the others of its namespace: web, or HelmRelease/web.
func LocalName(key Key) string { return strings.TrimPrefix(key.Kind+"/"+key.Name, DefaultKind+"/") }

// ParseName is the reverse of Name.
func ParseName(name, namespace string) Key {
	parts := strings.SplitN(name, "/", 3)
	parts = append([]string{DefaultKind, namespace}[:3-len(parts)], parts...)
	return Key{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
}
