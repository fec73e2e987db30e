package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
)

type runFlags struct {
	cluster  clusterFlags
	log      logFlags
	election election
	families familyFlags
	sync     sync.Options

	instaclustrURL string
	nodeDiscovery  bool
	namespace      string
	allNamespaces  bool
	leaderElection bool
	metricsAddr    string
	healthAddr     string
	pprofAddr      string
	selector       string
	serveArtifacts bool
}

func (f *runFlags) bind(flags *pflag.FlagSet) {
	f.cluster.bind(flags)
	f.log.bind(flags)
	f.election.bind(flags)
	f.families.bind(flags)
	bindLimits(flags, &f.sync.Limits)
	flags.StringVar(&f.sync.StoragePath, "storage-path", "", "folder for Git stores, charts and OCI artifacts (default: in the user's cache folder)")
	flags.IntVar(&f.sync.Concurrency, "concurrent", 8, "workers of each controller")
	flags.Var(pruneGuard(&f.sync.PruneGuard), "prune-guard", "which deletions wait for an approval: strict (data and large losses), on (very large losses only) or off")
	flags.StringVar(&f.sync.DefaultServiceAccount, "default-service-account", "", "service account to impersonate for Kustomizations and HelmReleases that name none; outside Lockstep's namespace, also the default cloud identity")
	flags.StringVar(&f.sync.DefaultSourceServiceAccount, "default-source-service-account", "", "service account whose cloud identity is used by sources that name none")
	flags.StringVar(&f.sync.DefaultDecryptionServiceAccount, "default-decryption-service-account", "", "service account whose identity is used by a spec.decryption that names none")
	flags.StringVar(&f.sync.DefaultKubeconfigServiceAccount, "default-kubeconfig-service-account", "", "service account whose identity is used by a kubeConfig.configMapRef that names none")
	flags.StringVar(&f.sync.SOPSAgeSecret, "sops-age-secret", "", "Secret in Lockstep's namespace with age keys for a spec.decryption without secretRef; not for tenants")
	flags.StringVar(&f.sync.SOPSVaultConfigMap, "sops-vault-configmap", "", "ConfigMap in Lockstep's namespace that lists the Vault and OpenBao servers for SOPS, and their login paths")
	flags.BoolVar(&f.sync.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "refuse references to sources, event sources, resources and clusters in other namespaces")
	flags.BoolVar(&f.sync.NoRemoteBases, "no-remote-bases", false, "fail a build that names a base by URL, and a JetJob with a remoteURL")
	flags.StringVar(&f.sync.CustomStageKinds, "custom-apply-stage-kinds", "", "kinds to apply after classes and before the rest, as group/Kind,group/Kind")
	flags.StringArrayVar(&f.sync.OverrideManagers, "override-manager", nil, "field manager whose edits are undone like kubectl's (repeatable)")
	flags.BoolVar(&f.sync.InsecureKubeconfigExec, "insecure-kubeconfig-exec", false, "let an app's kubeconfig run a command as Lockstep")
	flags.BoolVar(&f.sync.InsecureKubeconfigTLS, "insecure-kubeconfig-tls", false, "let an app's kubeconfig skip TLS verification")
	flags.Var((*flux.HelmGates)(&f.sync.HelmFeatures), flux.HelmGatesFlag, "feature gates of helm-controller, as Name=true,Name=true: "+strings.Join(flux.HelmGateNames(), ", "))
	flags.StringVar(&f.sync.ClusterName, "cluster-name", "", "name of this cluster in commit statuses and comments (default: made from the UID of kube-system)")
	flags.StringVar(&f.instaclustrURL, "instaclustr-url", reconcilers.DefaultInstaclustrURL, "scheme and host of the Instaclustr API")
	flags.BoolVar(&f.nodeDiscovery, "hazelcast-node-discovery", true, "let Hazelcast members read Nodes, through a ClusterRole for each cluster")
	flags.BoolVar(&f.allNamespaces, "watch-all-namespaces", true, "reconcile objects in all namespaces, not only in --namespace")
	flags.StringVar(&f.selector, "watch-label-selector", "", "reconcile only the objects with these labels, as one shard of several")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "Lockstep's own namespace (default: the pod's, or the kubeconfig context's)")
	flags.BoolVar(&f.leaderElection, "enable-leader-election", true, "work only while holding the Lease, so that one process writes at a time")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "address of /metrics, or 0 for none (default: port 8080 in a pod, else none)")
	flags.StringVar(&f.healthAddr, "health-addr", "", "address of /healthz and /readyz, or 0 for none (default: port 9440 in a pod, else none)")
	flags.StringVar(&f.pprofAddr, "pprof-addr", "", "address of Go's profiler, which asks for no credentials (default: none)")
	flags.StringVar(&f.sync.WebhookAddress, "receiverAddr", "", "address for Receivers' webhooks, or 0 for none (default: port 9292 in a pod, else none)")
	flags.StringVar(&f.sync.EventAddress, "events-addr", "", "address for other controllers' events, or 0 for none, or the URL of Flux's notification-controller (default: port 9090 in a pod, else none)")
	flags.StringVar(&f.sync.PageAddress, "page-addr", "", "address of the read-only page, which asks for no sign-in, or 0 for none (default: none in a pod, else a free port on loopback)")
	flags.StringVar(&f.sync.PageURL, "page-url", "", "where people reach the page; each verdict then links to it")
	flags.BoolVar(&f.serveArtifacts, "serve-artifacts", false, "build and serve a tarball of each GitRepository, for Flux's other controllers")
	flags.StringVar(&f.sync.ArtifactAddress, "storage-addr", "", "address of the tarballs (default: port 9091 in a pod, else a free one on loopback)")
	flags.StringVar(&f.sync.ArtifactHost, "storage-adv-addr", "", "host and port in the tarballs' URLs (default: the Service's in a pod, else --storage-addr)")
	flags.StringSliceVar(&f.sync.Replaces, "replaces", []string{flux.Kustomize}, "controllers of Flux whose Deployments are never applied, and whose Helm, OCI and ArtifactGenerator kinds Lockstep serves also under Flux's CRDs")
	flags.BoolVar(&f.sync.Observe, "observe", false, "write nothing, and log where Lockstep would differ from the Flux that runs")
}

// fillDefaults settles the flags whose default depends on where Lockstep runs.
func (f *runFlags) fillDefaults(server string) error {
	if f.sync.Concurrency < 1 {
		return fmt.Errorf("--concurrent is %d; it must be at least 1", f.sync.Concurrency)
	}
	if public, err := url.Parse(f.sync.PageURL); f.sync.PageURL != "" && (err != nil || public.Host == "" || !strings.HasPrefix(public.Scheme, "http")) {
		return fmt.Errorf("--page-url is %q; it must be like https://lockstep.example.com", f.sync.PageURL)
	}
	var err error
	if f.sync.Shard, err = labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--watch-label-selector: %w", err)
	}
	if f.cluster.inPod() {
		f.sync.StoragePath = cmp.Or(f.sync.StoragePath, filepath.Join(os.TempDir(), "lockstep"))
	}
	if f.namespace, err = f.cluster.namespaceOr(f.namespace); err != nil {
		return err
	}
	f.fillAddresses()
	f.sync.OwnNamespace, f.leaderElection = f.namespace, f.leaderElection && !f.sync.Observe
	if !f.allNamespaces {
		f.sync.Namespace = f.namespace
	}
	if f.sync.StoragePath == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("finding a folder for Git stores, charts and OCI artifacts: %w; pass --storage-path", err)
		}
		// Processes for different clusters must not tidy away each other's stores.
		f.sync.StoragePath = filepath.Join(userCache, "lockstep", digest(server+" "+f.sync.Namespace+f.sync.Shard.String()))
	}
	if f.sync.Observe {
		f.sync.StoragePath = filepath.Join(f.sync.StoragePath, "observer")
	}
	return nil
}

func (f *runFlags) fillAddresses() {
	o := &f.sync
	if f.cluster.inPod() {
		f.metricsAddr, f.healthAddr = cmp.Or(f.metricsAddr, ":8080"), cmp.Or(f.healthAddr, ":9440")
		o.EventAddress, o.WebhookAddress = cmp.Or(o.EventAddress, ":9090"), cmp.Or(o.WebhookAddress, ":9292")
		o.ArtifactAddress, o.ArtifactHost = cmp.Or(o.ArtifactAddress, ":9091"), cmp.Or(o.ArtifactHost, "lockstep."+f.namespace+".svc:9091")
	} else {
		o.PageAddress = cmp.Or(o.PageAddress, "127.0.0.1:0")
	}
	if o.ArtifactAddress = cmp.Or(o.ArtifactAddress, "127.0.0.1:0"); !f.serveArtifacts {
		o.ArtifactAddress = ""
	}
	if strings.Contains(o.EventAddress, "://") {
		o.Flux.EventsURL, o.EventAddress = o.EventAddress, ""
	}
	for _, address := range []*string{&o.EventAddress, &o.WebhookAddress, &o.PageAddress} {
		if *address == "0" {
			*address = ""
		}
	}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
