package kustomization

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A target is a cluster to apply to, with the watches on it.
type target struct {
	*cluster.Cluster

	watches *cluster.Watches
	users   sets.Set[cluster.Owner]
}

// targets has this cluster, and the others for as long as an app uses them. Apps
// share one only if their kubeconfigs are the same, so none gains a right by it.
type targets struct {
	local    *target
	leniency cluster.Leniency
	// watch starts the watches on a cluster.
	watch func(*cluster.Cluster) (*cluster.Watches, error)

	mu     sync.Mutex
	remote map[cluster.Hash]*target
}

// use returns the cluster of a kubeconfig, or this one for none, and ends the app's
// use of any other.
func (ts *targets) use(owner cluster.Owner, kubeconfig []byte) (*target, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	chosen, key := ts.local, sha256.Sum256(kubeconfig)
	if kubeconfig != nil {
		if ts.remote[key] == nil {
			remote, err := cluster.FromKubeconfig(kubeconfig, ts.leniency)
			if err != nil {
				return nil, err
			}
			watches, err := ts.watch(remote)
			if err != nil {
				return nil, err
			}
			ts.remote[key] = &target{remote, watches, sets.New[cluster.Owner]()}
		}
		chosen = ts.remote[key]
		chosen.users.Insert(owner)
	}
	ts.leaveAllBut(owner, chosen)
	return chosen, nil
}

func (ts *targets) release(owner cluster.Owner) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.leaveAllBut(owner, nil)
}

func (ts *targets) leaveAllBut(owner cluster.Owner, kept *target) {
	if kept != ts.local {
		ts.local.watches.Retain(owner, nil)
	}
	for key, t := range ts.remote {
		if t != kept && t.users.Has(owner) {
			t.watches.Retain(owner, nil)
			if t.users.Delete(owner).Len() == 0 {
				delete(ts.remote, key)
			}
		}
	}
}

// connect points the pass at the app's cluster, under the app's identity. The
// kubeconfig is read as often as the variables are.
func (p *pass) connect(ctx context.Context) error {
	m := p.memory
	if m.target == nil || m.variables == nil {
		kubeconfig, err := p.reconciler.readKubeconfig(ctx, p.ks)
		var chosen *target
		if err == nil {
			chosen, err = p.reconciler.targets.use(p.Owner, kubeconfig)
		}
		if err != nil {
			return fmt.Errorf("spec.kubeConfig: %w", err)
		}
		if chosen != m.target {
			m.target = chosen
			clear(m.ledger)
			clear(m.checked)
			clear(m.rulings)
		}
	}
	var err error
	p.Watches = m.target.watches
	p.Client, err = m.target.As(p.reconciler.User(p.ks.Namespace, p.ks.Spec.ServiceAccountName))
	return err
}

// readKubeconfig returns nil for an app of this cluster.
func (r *reconciler) readKubeconfig(ctx context.Context, ks *kustomizev1.Kustomization) ([]byte, error) {
	if ks.Spec.KubeConfig == nil {
		return nil, nil
	}
	ref := ks.Spec.KubeConfig.SecretRef
	if ref == nil {
		return nil, errNoKubeconfig
	}
	var secret corev1.Secret
	if err := r.api.Get(ctx, types.NamespacedName{Namespace: ks.Namespace, Name: ref.Name}, &secret); err != nil {
		return nil, err
	}
	key := cmp.Or(ref.Key, "value")
	if ref.Key == "" && secret.Data[key] == nil && secret.Data["value.yaml"] != nil {
		key = "value.yaml"
	}
	if len(secret.Data[key]) == 0 {
		return nil, fmt.Errorf("the Secret %s has no key %s", ref.Name, key)
	}
	return secret.Data[key], nil
}

var errNoKubeconfig = errors.New("configMapRef is not supported")
