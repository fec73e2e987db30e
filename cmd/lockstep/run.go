package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
)

type runFlags struct {
	cluster clusterFlags
	log     logFlags
	sync    sync.Options

	instaclustrURL string
	nodeDiscovery  bool
	namespace      string
	allNamespaces  bool
	leaderElection bool
	metricsAddr    string
	healthAddr     string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controllers",
		Long: `Run the controllers against the cluster that kubectl would use, or the pod's own.

Outside a pod Lockstep listens on loopback only, keeps its data in the user's
cache folder and runs without leader election.`,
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

func (f *runFlags) bind(flags *pflag.FlagSet) {
	f.cluster.bind(flags)
	f.log.bind(flags)
	flags.StringVar(&f.sync.StoragePath, "storage-path", "", "folder for Git stores (default: in the user's cache folder)")
	flags.IntVar(&f.sync.Concurrency, "concurrent", 8, "workers of each controller")
	flags.StringVar(&f.sync.DefaultServiceAccount, "default-service-account", "", "service account to impersonate for Kustomizations that name none")
	flags.BoolVar(&f.sync.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "refuse sources, Alert sources and cluster references in other namespaces")
	flags.StringVar(&f.sync.CustomStageKinds, "custom-apply-stage-kinds", "", "kinds to apply after classes and before the rest, as group/Kind,group/Kind")
	flags.StringArrayVar(&f.sync.OverrideManagers, "override-manager", nil, "field manager whose edits are undone like kubectl's (repeatable)")
	flags.StringVar(&f.sync.ClusterName, "cluster-name", "", "name of this cluster in commit statuses and comments (default: made from the UID of kube-system)")
	flags.StringVar(&f.instaclustrURL, "instaclustr-url", reconcilers.DefaultInstaclustrURL, "scheme and host of the Instaclustr API")
	flags.BoolVar(&f.nodeDiscovery, "hazelcast-node-discovery", true, "let Hazelcast members read Nodes, through a ClusterRole for each cluster")
	flags.BoolVar(&f.allNamespaces, "watch-all-namespaces", true, "reconcile objects in all namespaces, not only in --namespace")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "Lockstep's own namespace (default: the pod's, or the kubeconfig context's)")
	flags.BoolVar(&f.leaderElection, "enable-leader-election", false, "let one replica work at a time (default: true in a pod)")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "address of /metrics, or 0 for none (default: port 8080 in a pod, else none)")
	flags.StringVar(&f.healthAddr, "health-addr", "", "address of /healthz and /readyz, or 0 for none (default: port 9440 in a pod, else none)")
}

func (f *runFlags) run(cmd *cobra.Command) error {
	if err := f.log.start(cmd.ErrOrStderr(), f.cluster.inPod()); err != nil {
		return err
	}
	config, err := f.cluster.restConfig()
	if err != nil {
		return err
	}
	if err := f.fillDefaults(cmd.Flags(), config.Host); err != nil {
		return err
	}
	options, err := f.managerOptions()
	if err != nil {
		return err
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	if err := install.CheckServed(mgr.GetRESTMapper(), sync.CRDs(), reconcilers.CRDs()); err != nil {
		return fmt.Errorf("cluster %s: %w", config.Host, err)
	}
	err = errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
		sync.Register(mgr, f.sync),
		reconcilers.Register(mgr, reconcilers.Options{
			InstaclustrURL:           f.instaclustrURL,
			NoCrossNamespaceRefs:     f.sync.NoCrossNamespaceRefs,
			Namespace:                f.sync.Namespace,
			NoHazelcastNodeDiscovery: !f.nodeDiscovery,
		}),
	)
	if err != nil {
		return err
	}
	return mgr.Start(cmd.Context())
}

// fillDefaults settles the flags whose default depends on where Lockstep runs.
func (f *runFlags) fillDefaults(flags *pflag.FlagSet, server string) error {
	if f.sync.Concurrency < 1 {
		return fmt.Errorf("--concurrent is %d; it must be at least 1", f.sync.Concurrency)
	}
	if f.cluster.inPod() {
		f.metricsAddr = cmp.Or(f.metricsAddr, ":8080")
		f.healthAddr = cmp.Or(f.healthAddr, ":9440")
		f.sync.StoragePath = cmp.Or(f.sync.StoragePath, filepath.Join(os.TempDir(), "lockstep"))
		f.leaderElection = f.leaderElection || !flags.Changed("enable-leader-election")
	}
	if f.namespace == "" {
		namespace, _, err := f.cluster.loader().Namespace()
		if err != nil {
			return fmt.Errorf("finding the namespace: %w", err)
		}
		f.namespace = namespace
	}
	if !f.allNamespaces {
		f.sync.Namespace = f.namespace
	}
	if f.sync.StoragePath == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("finding a folder for Git stores: %w; pass --storage-path", err)
		}
		// Processes for different clusters must not tidy away each other's stores.
		f.sync.StoragePath = filepath.Join(userCache, "lockstep", folderName(server, f.sync.Namespace))
	}
	return nil
}

func folderName(server, namespace string) string {
	sum := sha256.Sum256([]byte(server + " " + namespace))
	return hex.EncodeToString(sum[:6])
}

func (f *runFlags) managerOptions() (manager.Options, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(sync.AddToScheme(scheme), reconcilers.AddToScheme(scheme)); err != nil {
		return manager.Options{}, err
	}
	options := manager.Options{
		Scheme:                        scheme,
		Cache:                         cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                       metrics.Options{BindAddress: cmp.Or(f.metricsAddr, "0")},
		HealthProbeBindAddress:        f.healthAddr,
		LeaderElection:                f.leaderElection,
		LeaderElectionID:              "lockstep",
		LeaderElectionNamespace:       f.namespace,
		LeaderElectionReleaseOnCancel: true,
	}
	if !f.allNamespaces {
		options.Cache.DefaultNamespaces = map[string]cache.Config{f.namespace: {}}
	}
	return options, nil
}
