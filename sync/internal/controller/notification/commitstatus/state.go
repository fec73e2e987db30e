package commitstatus

import (
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// providerState is kept in memory. After a restart, the verdicts that the
// Kustomizations hold are compared with the forge again.
type providerState struct {
	// inbox holds Kustomizations as they were at each verdict. It is guarded by
	// reconciler.mu; the rest belongs to the worker that has the Provider.
	inbox []*app.App

	uid        types.UID
	generation int64
	backlog    backlog
	retry      kube.Backoff
	// warned holds the warnings of the last round, which are not repeated.
	warned sets.Set[warning]
}

// warning is an Event. Neither a Provider nor an Alert has a status to put it in.
type warning struct {
	about           types.UID
	reason, message string
}

// deliver leaves a Kustomization's verdict for a Provider's next round.
func (r *reconciler) deliver(provider types.NamespacedName, a *app.App) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.state(provider)
	state.inbox = append(state.inbox, a)
}

// collect returns a Provider's state, and empties its inbox.
func (r *reconciler) collect(provider *notificationv1.Provider) (*providerState, []*app.App) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.state(client.ObjectKeyFromObject(provider))
	if state.uid != provider.UID {
		state.uid, state.backlog = provider.UID, backlog{}
	}
	if state.generation != provider.Generation {
		// It may point at another repository now.
		state.generation = provider.Generation
		state.backlog.forgetForge()
	}
	inbox := state.inbox
	state.inbox = nil
	return state, inbox
}

func (r *reconciler) state(provider types.NamespacedName) *providerState {
	if r.providers[provider] == nil {
		r.providers[provider] = &providerState{}
	}
	return r.providers[provider]
}

func (r *reconciler) forget(provider types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.providers, provider)
}
