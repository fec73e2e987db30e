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
	local   *target
	options cluster.KubeconfigOptions
	// watch starts the watches on a cluster.
	watch func(*cluster.Cluster) (*cluster.Watches, error)

	mu     sync.Mutex
	remote map[cluster.Hash]*target
}

// use returns the cluster of a kubeconfig, or this one for none, and ends the app's
// use of any other.
func (ts *targets) use(key app.Key, kubeconfig []byte) (*target, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	chosen, sum := ts.local, sha256.Sum256(kubeconfig)
	if kubeconfig != nil {
		if ts.remote[sum] == nil {
			remote, err := cluster.FromKubeconfig(kubeconfig, ts.options)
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
	kubeconfig, err := e.readKubeconfig(ctx, a)
	var chosen *target
	if err == nil {
		chosen, err = e.targets.use(a.Key, kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", app.Kubeconfig, err)
	}
	return chosen, nil
}

var errNoKubeconfig = errors.New("configMapRef is not supported")

// readKubeconfig returns nil for an app of this cluster.
func (e *engine) readKubeconfig(ctx context.Context, a *app.App) ([]byte, error) {
	if !a.Remote {
		return nil, nil
	}
	references := a.ReferencesFor(app.Kubeconfig)
	if len(references) == 0 {
		return nil, errNoKubeconfig
	}
	secret := references[0]
	entries, err := secret.Read(ctx, e.api, a.Namespace)
	if err != nil {
		return nil, err
	}
	kubeconfig := entries.Data[secret.Key]
	if secret.Key == "" {
		kubeconfig = cmp.Or(entries.Data["value"], entries.Data["value.yaml"])
	}
	if kubeconfig == "" {
		return nil, fmt.Errorf("the Secret %s has no key %s", secret.Name, cmp.Or(secret.Key, "value"))
	}
	return []byte(kubeconfig), nil
}
