package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
)

// clusterFlags find the cluster as kubectl does, or from inside a pod.
type clusterFlags struct {
	kubeconfig string
	context    string
}

func (f *clusterFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "path of the kubeconfig (default: $KUBECONFIG, then ~/.kube/config, then the pod's account)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context (default: the current one)")
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
}

func (f *clusterFlags) restConfig() (*rest.Config, error) {
	config, err := f.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// The API server's priority and fairness rules do the limiting.
	config.QPS = -1
	config.WarningHandlerWithContext = warningLog{}
	return config, nil
}

// namespaceOr returns the given namespace, or else the pod's or the context's.
func (f *clusterFlags) namespaceOr(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	namespace, _, err := f.loader().Namespace()
	if err != nil {
		return "", fmt.Errorf("finding the namespace: %w", err)
	}
	return namespace, nil
}

// client has no cache.
func (f *clusterFlags) client() (client.WithWatch, error) {
	config, err := f.restConfig()
	if err != nil {
		return nil, err
	}
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return c, nil
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(sync.AddToScheme(scheme), reconcilers.AddToScheme(scheme))
}

// inPod reports whether this process runs in a pod and uses the pod's account.
// A CI job that runs in a pod with a kubeconfig for another cluster does not.
func (f *clusterFlags) inPod() bool {
	raw, err := f.loader().RawConfig()
	return err == nil && len(raw.Clusters) == 0 && os.Getenv("KUBERNETES_SERVICE_HOST") != ""
}

// bindScope adds the flags of a command that looks at all namespaces unless it is given one.
func bindScope(flags *pflag.FlagSet, namespace *string) {
	flags.StringVarP(namespace, "namespace", "n", "", "look only in this namespace")
	flags.BoolP("all-namespaces", "A", false, "look in all namespaces, as without --namespace")
}

var errNotInstalled = errors.New("run `lockstep install` first")

func withInstallHint(err error) error {
	if apimeta.IsNoMatchError(err) && !errors.Is(err, errNotInstalled) {
		return fmt.Errorf("%w: %w", err, errNotInstalled)
	}
	return err
}
