package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	managerconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/lease"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controllers",
		Long: `Run the controllers against the cluster that kubectl would use, or the pod's own.

One process writes at a time. A second one stands by, and says which leads.
Outside a pod Lockstep listens on loopback only, and keeps its data in the user's
cache folder.`,
		Example: `  lockstep install --crds-only
  lockstep run

  # Let tenants do only what their own service accounts may do.
  lockstep run --default-service-account=default --no-cross-namespace-refs`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.bind(cmd.Flags())
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command) error {
	if err := f.election.validate(); err != nil {
		return err
	}
	if err := f.log.start(cmd.ErrOrStderr(), f.cluster.inPod()); err != nil {
		return err
	}
	config, err := f.cluster.restConfig()
	if err != nil {
		return err
	}
	if err := f.fillDefaults(config.Host); err != nil {
		return err
	}
	if f.sync.OwnDefinitions, err = ownDefinitions(); err != nil {
		return err
	}
	if f.sync.Observe {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
		return f.serve(cmd.Context(), config, tenure{})
	}
	return f.serveTenures(cmd.Context(), config)
}

func ignoreIfStopping(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The signal is the cause.
	}
	return err
}

func (f *runFlags) serve(ctx context.Context, config *rest.Config, t tenure) error {
	options, err := f.managerOptions()
	if err != nil {
		return err
	}
	fence := f.election.configure(&options, config)
	if options.LeaderElection {
		options.LeaderElectionID = t.lease.Name
		options.LeaderElectionResourceLockInterface, err = lease.NewLock(options.LeaderElectionConfig, t.lease, t.identity, f.election.renewDeadline)
		if err != nil {
			return err
		}
	}
	mgr, err := manager.New(fence.wrap(config), options)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	definitions, err := install.Outlines(sync.CRDs(), reconcilers.CRDs())
	if err != nil {
		return err
	}
	served, err := f.families.choose(ctx, mgr.GetAPIReader(), f.sync.Namespace, definitions, false)
	if err != nil {
		return ignoreIfStopping(ctx, fmt.Errorf("cluster %s: %w", config.Host, err))
	}
	for _, news := range served.news {
		log.Log.Info(news)
	}
	if err := served.checkInstalled(mgr.GetRESTMapper()); err != nil && !f.sync.Observe {
		return fmt.Errorf("cluster %s: %w", config.Host, err)
	}
	syncOptions := f.sync
	syncOptions.CheckKind = f.families.kindCheck(mgr.GetAPIReader(), f.sync.Namespace)
	syncOptions.Flux = t.flux
	syncOptions.Flux.EventsURL = cmp.Or(f.sync.Flux.EventsURL, t.flux.EventsURL)
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping), sync.Register(mgr, syncOptions))
	// The embedded kinds are not sharded. They go with the objects that have no labels.
	if err == nil && !f.sync.Observe && f.sync.Shard.Matches(labels.Set{}) {
		err = reconcilers.Register(mgr, f.embeddedOptions(served.objects, mgr))
	}
	if err != nil {
		return err
	}
	return fence.run(ctx, mgr.Start)
}

func (f *runFlags) embeddedOptions(served []*unstructured.Unstructured, mgr manager.Manager) reconcilers.Options {
	options := reconcilers.Options{
		InstaclustrURL:           f.instaclustrURL,
		NoCrossNamespaceRefs:     f.sync.NoCrossNamespaceRefs,
		NoDownloads:              f.sync.NoRemoteBases,
		Namespace:                f.sync.Namespace,
		NoHazelcastNodeDiscovery: !f.nodeDiscovery,
		IsSensitive:              inspect.NewSensitivity(mgr.GetClient(), mgr.GetAPIReader()).IsSensitive,
	}
	for _, family := range families {
		*family.off(&options) = !slices.ContainsFunc(served, family.Defines)
	}
	return options
}

func (f *runFlags) managerOptions() (manager.Options, error) {
	scheme, err := newScheme()
	if err != nil {
		return manager.Options{}, err
	}
	options := manager.Options{
		Scheme:                        scheme,
		Cache:                         cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                       metrics.Options{BindAddress: cmp.Or(f.metricsAddr, "0")},
		HealthProbeBindAddress:        f.healthAddr,
		PprofBindAddress:              f.pprofAddr,
		LeaderElection:                f.leaderElection,
		LeaderElectionReleaseOnCancel: true,
		// A process may run one manager after another.
		Controller: managerconfig.Controller{SkipNameValidation: new(true)},
	}
	if !f.allNamespaces {
		options.Cache.DefaultNamespaces = map[string]cache.Config{f.namespace: {}}
	}
	return options, nil
}

// readOnly refuses every write, so that --observe cannot change the cluster even by mistake.
type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && request.URL.Query().Get("dryRun") != metav1.DryRunAll {
		return nil, errors.New("an observer writes nothing")
	}
	return r.next.RoundTrip(request)
}
