// Package sync registers the controllers that take a commit from Git to the
// cluster, and its verdict back to the forge.
package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cloud"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/notification/alert"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/notification/commitstatus"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/notification/receiver"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/preview"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/report"
	sourcecontroller "github.com/lockstep-gitops/lockstep/sync/internal/controller/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/crds"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/access"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/remotebase"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
	"github.com/lockstep-gitops/lockstep/sync/internal/web/page"
)

// AddToScheme adds the kinds that the controllers use.
func AddToScheme(scheme *runtime.Scheme) error {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		sourcev1.AddToScheme,
		generatorv1.AddToScheme,
		kustomizev1.AddToScheme,
		helmv2.AddToScheme,
		notificationv1.AddToScheme,
		receiverv1.AddToScheme,
		v1alpha1.AddToScheme,
	)
	return builder.AddToScheme(scheme)
}

// CRDs returns the definitions of the served kinds, one a file.
func CRDs() fs.FS { return crds.Files }

// wiring is what the controllers share.
type wiring struct {
	Options

	mgr     ctrl.Manager
	shard   kube.Shard
	tenancy app.Tenancy
	// apps are those of all kinds. Plans and Flux's commit statuses know only kustomizations.
	apps, kustomizations app.Lister
	access               gitrepo.Access
	offers               source.Sources
	events               *kube.Events
	tasks                *kube.Tasks
	send                 func(*notify.Event)
	// cluster is nil if the apps are left to Flux.
	cluster *cluster.Cluster
}

// Register adds the controllers to a manager whose scheme went through AddToScheme.
func Register(mgr ctrl.Manager, opts Options) error {
	opts.Limits = opts.Limits.WithDefaults()
	mirrors, err := git.Open(opts.StoragePath, opts.Limits.repository())
	if err != nil {
		return fmt.Errorf("opening the Git storage: %w", err)
	}
	clouds, err := newCloud(mgr, opts)
	if err != nil {
		return fmt.Errorf("preparing cloud identity: %w", err)
	}
	opts.Concurrency = max(opts.Concurrency, 1)
	w := &wiring{
		Options: opts, mgr: mgr, tasks: kube.NewTasks(), shard: kube.Shard{Selector: opts.Shard},
		tenancy: app.Tenancy{DefaultServiceAccount: opts.DefaultServiceAccount, NoCrossNamespaceRefs: opts.NoCrossNamespaceRefs},
		apps:    app.Lister{Reader: mgr.GetClient(), API: mgr.GetAPIReader(), Kinds: app.Kinds{kustomization.Kind{}}},
		access: gitrepo.Access{
			Mirrors: mirrors, Snapshots: &snapshot.Registry{}, Providers: provider.NewPool(mgr.GetAPIReader()),
			Secrets: mgr.GetAPIReader(), Sources: mgr.GetClient(), Cloud: clouds,
		},
	}
	if serves, err := kube.CanList(context.Background(), mgr, v1alpha1.GroupVersion.WithKind("Gate"), opts.Namespace); err != nil {
		return fmt.Errorf("finding out whether Gates are served: %w", err)
	} else if serves {
		w.access.Gates = mgr.GetClient()
	}
	w.offers = source.Sources{Snapshots: w.access.Snapshots, Cache: mgr.GetCache(), Git: w.access}
	if w.offers.Pulled, err = sourcecontroller.PulledKinds(context.Background(), mgr, opts.Namespace); err != nil {
		return fmt.Errorf("finding the kinds of source: %w", err)
	}
	if serves, err := w.servesGenerators(); err != nil {
		return fmt.Errorf("finding out whether ArtifactGenerators are served: %w", err)
	} else if serves {
		w.offers.Outputs, w.offers.IsConfined, w.offers.ArtifactLimits = &source.Outputs{}, w.NoCrossNamespaceRefs, w.Limits.artifact()
		w.apps.Following, w.apps.IsConfined = app.FollowAll, w.NoCrossNamespaceRefs
	}
	w.kustomizations = w.apps
	if serves, err := w.servesReleases(); err != nil {
		return fmt.Errorf("finding out whether HelmReleases are served: %w", err)
	} else if serves {
		w.apps.Kinds, w.apps.Charts = app.Kinds{kustomization.Kind{ServesReleases: true}, helmrelease.Kind{}}, mgr.GetClient()
	}
	if w.events, err = kube.NewEvents(mgr); err != nil {
		return err
	}
	if !w.Flux.Kustomize || w.Observe {
		if w.cluster, err = cluster.New(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
			return err
		}
	}
	if err := w.notifications(); err != nil {
		return err
	}
	return errors.Join(mgr.Add(w.tasks), w.sources(), w.gates(), w.reconcilers())
}

func newCloud(mgr ctrl.Manager, opts Options) (*cloud.Cloud, error) {
	uncached, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	return cloud.New(cloud.Options{
		Client: uncached, AgeSecret: opts.SOPSAgeSecret, VaultConfigMap: opts.SOPSVaultConfigMap,
		Rules: identity.Rules{
			OwnNamespace: opts.OwnNamespace, TenantAccount: opts.DefaultServiceAccount, SourceAccount: opts.DefaultSourceServiceAccount,
			DecryptionAccount: opts.DefaultDecryptionServiceAccount, KubeconfigAccount: opts.DefaultKubeconfigServiceAccount,
		},
	})
}

// servesReleases is false while Flux has them, and in a cluster that lacks their CRDs.
func (w *wiring) servesReleases() (bool, error) {
	if !w.offers.Pulled.Has(sourcev1.HelmChartKind) || (w.Flux.Helm || w.Flux.Kustomize) && !w.Observe {
		return false, nil
	}
	return kube.CanList(context.Background(), w.mgr, helmrelease.Kind{}.GroupVersionKind(), w.Namespace)
}

// servesGenerators is false while Flux has them, and in a cluster that lacks their CRDs.
func (w *wiring) servesGenerators() (bool, error) {
	if (w.Flux.Watcher || w.Flux.Kustomize) && !w.Observe {
		return false, nil
	}
	if canList, err := kube.CanList(context.Background(), w.mgr, generator.Kind, w.Namespace); !canList {
		return false, err
	}
	return kube.CanList(context.Background(), w.mgr, sourcev1.GroupVersion.WithKind(sourcev1.ExternalArtifactKind), w.Namespace)
}

// servesChartsEverywhere reports whether every chart is fetched and released by Lockstep itself.
func (w *wiring) servesChartsEverywhere() bool {
	return w.apps.Kinds.Of(app.Key{Kind: helmv2.HelmReleaseKind}) != nil && w.Namespace == "" && !w.Flux.Source && !w.Flux.Charts &&
		w.offers.Pulled.Has(sourcev1.HelmRepositoryKind) && w.offers.Pulled.Has(sourcev1.OCIRepositoryKind)
}

// plannedReleases is nil while the releases are Flux's, which would do otherwise than a plan says.
func (w *wiring) plannedReleases() plan.ReleaseKind {
	if w.apps.Kinds.Of(app.Key{Kind: helmv2.HelmReleaseKind}) == nil {
		return nil
	}
	return helmrelease.Planned{Features: helmrelease.Features(w.HelmFeatures)}
}

func (w *wiring) recorder(controller string, kind schema.GroupVersionKind) notify.Recorder {
	return notify.Recorder{Kind: kind, Controller: controller, Kubernetes: w.events.Recorder(controller), Send: w.send}
}

func (w *wiring) notifications() (err error) {
	if w.Observe {
		return nil
	}
	if w.Flux.EventsURL != "" {
		w.send, err = alert.Forward(w.mgr, alert.ForwardOptions{Tasks: w.tasks, Shard: w.shard, Address: w.Flux.EventsURL, Namespace: cmp.Or(w.Namespace, w.OwnNamespace)})
		return err
	}
	events := w.events.Recorder("notification-controller")
	w.send, err = alert.Register(w.mgr, alert.Options{
		Providers: w.access.Providers, Events: events, NoCrossNamespaceRefs: w.NoCrossNamespaceRefs,
		Tasks: w.tasks, Shard: w.shard, Address: w.EventAddress, Limits: w.Limits.request(), Namespace: cmp.Or(w.Namespace, w.OwnNamespace),
	})
	return errors.Join(err,
		receiver.Register(w.mgr, receiver.Options{
			Address: w.WebhookAddress, Limits: w.Limits.request(), Shard: w.shard, NoCrossNamespaceRefs: w.NoCrossNamespaceRefs,
		}),
		commitstatus.Register(w.mgr, commitstatus.Options{
			Apps: w.kustomizations, Providers: w.access.Providers, Events: events, Snapshots: w.access.Snapshots, Shard: w.shard, Concurrency: w.Concurrency,
			ClusterName: w.ClusterName, Namespace: w.Namespace, NoCrossNamespaceRefs: w.NoCrossNamespaceRefs,
		}),
	)
}

func (w *wiring) sources() error {
	if w.Flux.Source && w.cluster == nil {
		return nil // Nothing would read the snapshots.
	}
	opts := sourcecontroller.Options{
		Apps: w.apps, Tasks: w.tasks,
		Git: w.access, Tenancy: w.tenancy, Cluster: w.cluster, Snapshots: w.access.Snapshots, Shard: w.shard, Concurrency: w.Concurrency,
		Events:          w.recorder("source-controller", sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind)),
		GeneratorEvents: w.recorder(sourcecontroller.GeneratorController, generator.Kind), Observe: w.Observe,
		ReadOnly: w.Flux.Source || w.Observe, PulledReadOnly: w.Flux.Charts, PreferGit: w.Observe, ArtifactLimits: w.Limits.artifact(),
		Sources: w.offers, Disk: artifact.Disk{Dir: filepath.Join(w.StoragePath, "pulled")}, ChartLimits: w.Limits.chart(), IndexSize: w.Limits.index(),
	}
	if w.ArtifactAddress != "" && !opts.ReadOnly {
		opts.Storage = &artifact.Storage{Dir: filepath.Join(w.StoragePath, "artifacts"), Limits: w.Limits.repository()}
		address, err := web.Serve(w.mgr, "artifacts", w.ArtifactAddress, opts.Storage)
		if err != nil {
			return err
		}
		opts.Storage.URL = "http://" + cmp.Or(w.ArtifactHost, address.String())
	}
	return sourcecontroller.Register(w.mgr, opts)
}

func (w *wiring) gates() error {
	if w.access.Gates == nil || w.Observe {
		return nil
	}
	return gate.Register(w.mgr, gate.Options{
		Git: w.access, Events: w.events.Recorder("lockstep"), Shard: w.shard, Tasks: w.tasks, Concurrency: w.Concurrency, BesideSourceController: w.Flux.Source,
	})
}

// reconcilers registers the engine for each kind of app, and the controllers that speak of apps.
func (w *wiring) reconcilers() error {
	if w.cluster == nil {
		return nil
	}
	customStageKinds, err := ssautils.ParseGroupKindSet(w.CustomStageKinds)
	if err != nil {
		return fmt.Errorf("custom stage kinds: %w", err)
	}
	pruneGuard, err := decide.ParseGuard(w.PruneGuard)
	if err != nil {
		return err
	}
	var bases *remotebase.Cache
	if !w.NoRemoteBases {
		bases = remotebase.NewCache(w.access.Mirrors, w.Limits.Render.FileSize)
	}
	snapshots, board := w.access.Snapshots, &engine.Board{}
	settings := apply.Settings{
		CustomStageKinds: customStageKinds, OverrideManagers: w.OverrideManagers, InventorySize: w.Limits.InventorySize, CheckKind: w.CheckKind,
		Protection: &apply.Protection{Namespace: w.OwnNamespace, Definitions: w.OwnDefinitions, Replaced: w.Replaces},
	}
	releases := helmrelease.Options{Client: w.mgr.GetClient(), Sources: w.offers, Tasks: w.tasks, Features: helmrelease.Features(w.HelmFeatures)}
	installers := map[app.Kind]engine.Installer{helmrelease.Kind{}: releases.Install}
	for _, kind := range w.apps.Kinds {
		err = errors.Join(err, engine.Register(w.mgr, kind, engine.Options{
			Tenancy: w.tenancy, Apps: w.apps, Board: board, Cluster: w.cluster, Tasks: w.tasks, Clock: clock.RealClock{},
			Sources: w.offers, Installer: installers[kind], Cloud: w.access.Cloud,
			Events:    w.recorder(kind.Controller(), kind.GroupVersionKind()),
			Namespace: w.Namespace, Shard: w.shard, Concurrency: w.Concurrency, Observe: w.Observe,
			Apply: settings, PruneGuard: pruneGuard, RemoteBases: bases, RenderLimits: w.Limits.Render,
			Kubeconfig: cluster.KubeconfigOptions{Exec: w.InsecureKubeconfigExec, InsecureTLS: w.InsecureKubeconfigTLS},
		}))
	}
	if w.Observe {
		return err
	}
	plans := &page.Plans{}
	cache, clusterName := w.mgr.GetClient(), kube.NewClusterName(w.ClusterName, w.mgr.GetAPIReader())
	return errors.Join(err,
		report.Register(w.mgr, report.Options{
			Tenancy: w.tenancy, Apps: w.apps, Cache: cache, Records: cache, Providers: w.access.Providers, ClusterName: clusterName, Tasks: w.tasks,
			Git: w.access, Snapshots: snapshots, Board: board, Shard: w.shard, Concurrency: w.Concurrency, PageURL: w.PageURL,
			Apply: settings, RemoteBases: bases, RenderLimits: w.Limits.Render, Events: w.events.Recorder("lockstep"),
			ArtifactLimits: w.Limits.artifact(), PlanKinds: w.kustomizations.Kinds,
			HasOCIRepositories: w.offers.Pulled.Has(sourcev1.OCIRepositoryKind), HasHelmCharts: w.offers.Pulled.Has(sourcev1.HelmChartKind),
		}),
		preview.Register(w.mgr, preview.Options{
			Tenancy: w.tenancy, Apps: w.kustomizations, Cache: cache, Providers: w.access.Providers, ClusterName: clusterName, Tasks: w.tasks,
			Git: w.access, Snapshots: snapshots, Shard: w.shard, Concurrency: w.Concurrency,
			Cluster: w.cluster, Apply: settings, PruneGuard: pruneGuard, RemoteBases: bases, RenderLimits: w.Limits.Render, PageURL: w.PageURL,
			Plans: plans, OwnNamespace: w.OwnNamespace, AllApps: w.apps, Board: board, ServesCharts: w.servesChartsEverywhere(),
			ChartAccess: access.ForPlans(w.mgr.GetAPIReader()),
			Releases:    w.plannedReleases(), DownloadLimits: download.Limits{Chart: w.Limits.chart(), Artifact: w.Limits.artifact(), Index: w.Limits.index()},
		}),
		w.page(clusterName, plans),
	)
}

func (w *wiring) page(clusterName kube.ClusterName, plans *page.Plans) error {
	if w.PageAddress == "" {
		return nil
	}
	shown := &page.Page{
		Apps: w.apps, Cache: w.mgr.GetClient(), API: w.mgr.GetAPIReader(), Gates: w.access.Gates, NewSourceLists: w.newSourceLists,
		Plans: plans, ClusterName: clusterName, PublicURL: w.PageURL,
	}
	address, err := web.Serve(w.mgr, "the page", w.PageAddress, shown.Handler())
	if err == nil {
		w.mgr.GetLogger().Info("The page is at " + cmp.Or(w.PageURL, "http://"+address.String()))
	}
	return err
}

// newSourceLists returns an empty list for each kind of source that the cache holds.
func (w *wiring) newSourceLists() []client.ObjectList {
	lists := []client.ObjectList{&sourcev1.GitRepositoryList{}}
	for kind, list := range map[string]client.ObjectList{
		sourcev1.OCIRepositoryKind: &sourcev1.OCIRepositoryList{}, sourcev1.HelmRepositoryKind: &sourcev1.HelmRepositoryList{}, sourcev1.HelmChartKind: &sourcev1.HelmChartList{},
	} {
		if w.offers.Pulled.Has(kind) {
			lists = append(lists, list)
		}
	}
	return lists
}
