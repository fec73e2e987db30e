// Package sync registers the controllers that take a commit from Git to the
// cluster, and its verdict back to the forge.
package sync

import (
	"errors"
	"fmt"
	"io/fs"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/commitstatus"
	"github.com/lockstep-gitops/lockstep/sync/internal/crds"
	"github.com/lockstep-gitops/lockstep/sync/internal/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/link"
	"github.com/lockstep-gitops/lockstep/sync/internal/origin"
	"github.com/lockstep-gitops/lockstep/sync/internal/preview"
	"github.com/lockstep-gitops/lockstep/sync/internal/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
	"github.com/lockstep-gitops/lockstep/sync/internal/report"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// Options configures the controllers.
type Options struct {
	// ClusterName tells this cluster's commit statuses from those of others.
	ClusterName string
	// Namespace must be set if the manager's cache is limited to that one namespace.
	Namespace string
	// StoragePath is the folder for Git stores. Its content may be lost at any time.
	StoragePath string
	// Concurrency is the number of workers of each controller.
	Concurrency int
	// DefaultServiceAccount is impersonated for Kustomizations that name none.
	DefaultServiceAccount string
	// NoCrossNamespaceRefs confines sources and Alerts to their own namespace.
	NoCrossNamespaceRefs bool
	// CustomStageKinds are applied after classes and before everything else,
	// written as "group/Kind,group/Kind".
	CustomStageKinds string
	// OverrideManagers are field managers whose edits are undone like kubectl's.
	OverrideManagers []string
}

// AddToScheme adds the kinds that the controllers use.
func AddToScheme(scheme *runtime.Scheme) error {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		sourcev1.AddToScheme,
		kustomizev1.AddToScheme,
		notificationv1.AddToScheme,
		v1alpha1.AddToScheme,
	)
	return builder.AddToScheme(scheme)
}

// CRDs returns the definitions of the served kinds, one a file.
func CRDs() fs.FS { return crds.Files }

// Register adds the controllers to a manager whose scheme went through AddToScheme.
func Register(mgr ctrl.Manager, opts Options) error {
	events, err := record.NewEvents(mgr)
	if err != nil {
		return err
	}
	customStageKinds, err := ssautils.ParseGroupKindSet(opts.CustomStageKinds)
	if err != nil {
		return fmt.Errorf("custom stage kinds: %w", err)
	}
	mirrors, err := git.Open(opts.StoragePath)
	if err != nil {
		return fmt.Errorf("opening the Git storage: %w", err)
	}
	target, err := cluster.New(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	workers := max(opts.Concurrency, 1)
	snapshots, board := &snapshot.Registry{}, &rollout.Board{}
	origins := origin.Origins{Mirrors: mirrors, Secrets: mgr.GetAPIReader()}
	tenancy := app.Tenancy{DefaultServiceAccount: opts.DefaultServiceAccount, NoCrossNamespaceRefs: opts.NoCrossNamespaceRefs}
	providers := provider.NewPool(mgr.GetAPIReader())
	links := link.Links{Tenancy: tenancy, Cache: mgr.GetClient(), Providers: providers, ClusterName: link.NameCluster(opts.ClusterName, mgr.GetAPIReader())}
	return errors.Join(
		source.Register(mgr, source.Options{
			Origins:     origins,
			Snapshots:   snapshots,
			Events:      events.Recorder("source-controller"),
			Concurrency: workers,
		}),
		kustomization.Register(mgr, kustomization.Options{
			Snapshots:        snapshots,
			Events:           events.Recorder("kustomize-controller"),
			Concurrency:      workers,
			Namespace:        opts.Namespace,
			Tenancy:          tenancy,
			Cluster:          target,
			Board:            board,
			CustomStageKinds: customStageKinds,
			OverrideManagers: opts.OverrideManagers,
		}),
		commitstatus.Register(mgr, commitstatus.Options{
			Providers:            providers,
			Events:               events.Recorder("notification-controller"),
			Concurrency:          workers,
			ClusterName:          opts.ClusterName,
			Namespace:            opts.Namespace,
			NoCrossNamespaceRefs: opts.NoCrossNamespaceRefs,
		}),
		report.Register(mgr, report.Options{Links: links, Origins: origins, Snapshots: snapshots, Board: board, Concurrency: workers}),
		preview.Register(mgr, preview.Options{Links: links, Origins: origins, Snapshots: snapshots, Board: board, Cluster: target, Concurrency: workers}),
	)
}
