package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A target is a cluster to apply to, with the watches on it.
type target struct {
	*cluster.Cluster
	watches *cluster.Watches
	users   sets.Set[app.Key]
}

// targets has this cluster, and the others for as long as an app uses them. Apps
// share one only if their kubeconfigs are the same, so none gains a right by it.
type targets struct {
	local *target
	// watch starts the watches on a cluster.
	watch func(*cluster.Cluster) (*cluster.Watches, error)

	mu     sync.Mutex
	remote map[cluster.Hash]*target
}

// A kubeconfig is the way to another cluster.
type kubeconfig struct {
	// sum is equal for two only if their servers and their rights are.
	sum     cluster.Hash
	connect func() (*cluster.Cluster, error)
}

// use returns the cluster of a kubeconfig, or this one for none, and ends the app's
// use of any other.
func (ts *targets) use(key app.Key, config *kubeconfig) (*target, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	chosen := ts.local
	if config != nil {
		sum := config.sum
		if ts.remote[sum] == nil {
			remote, err := config.connect()
			if err != nil {
				return nil, err
			}
			watches, err := ts.watch(remote)
			if err != nil {
				return nil, err
			}
			ts.remote[sum] = &target{remote, watches, sets.New[app.Key]()}
		}
		chosen = ts.remote[sum]
		chosen.users.Insert(key)
	}
	ts.leaveAllBut(key, chosen)
	return chosen, nil
}

func (ts *targets) release(key app.Key) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.leaveAllBut(key, nil)
}

func (ts *targets) leaveAllBut(key app.Key, kept *target) {
	if kept != ts.local {
		ts.local.watches.Retain(key, nil)
	}
	for sum, t := range ts.remote {
		if t != kept && t.users.Has(key) {
			t.watches.Retain(key, nil)
			if t.users.Delete(key).Len() == 0 {
				delete(ts.remote, sum)
			}
		}
	}
}

// targetOf returns the cluster that an app applies to.
func (e *engine) targetOf(ctx context.Context, a *app.App) (*target, error) {
	config, err := e.readKubeconfig(ctx, a)
	var chosen *target
	if err == nil {
		chosen, err = e.targets.use(a.Key, config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", app.Kubeconfig, err)
	}
	return chosen, nil
}

var errNoKubeconfig = errors.New("it has neither secretRef nor configMapRef")

// readKubeconfig returns nil for an app of this cluster.
func (e *engine) readKubeconfig(ctx context.Context, a *app.App) (*kubeconfig, error) {
	if !a.Remote {
		return nil, nil
	}
	references := a.ReferencesFor(app.Kubeconfig)
	if len(references) == 0 {
		return nil, errNoKubeconfig
	}
	reference := references[0]
	entries, err := reference.Read(ctx, e.api, a.Namespace)
	if err != nil {
		return nil, err
	}
	if !reference.IsSecret() {
		return e.cloudKubeconfig(ctx, a.Namespace, entries.Data)
	}
	content := []byte(entries.Data[reference.Key])
	if reference.Key == "" {
		content = []byte(cmp.Or(entries.Data["value"], entries.Data["value.yaml"]))
	}
	if len(content) == 0 {
		return nil, fmt.Errorf("the Secret %s has no key %s", reference.Name, cmp.Or(reference.Key, "value"))
	}
	sum := sha256.Sum256(append([]byte("Secret "), content...))
	return &kubeconfig{sum, func() (*cluster.Cluster, error) { return cluster.FromKubeconfig(content, e.Kubeconfig) }}, nil
}

// cloudKubeconfig is for a configMapRef. The same entries give other rights in another namespace.
func (e *engine) cloudKubeconfig(ctx context.Context, namespace string, entries map[string]string) (*kubeconfig, error) {
	defer kube.ReleaseWorkerIfSlow(ctx)() // As a rule the token is cached.
	config, err := e.Cloud.Cluster(ctx, namespace, entries)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "ConfigMap %q %q %q %q", namespace, entries, config.Host, config.CAData))
	return &kubeconfig{sum, func() (*cluster.Cluster, error) { return cluster.FromConfig(config) }}, nil
}
