package kustomization

import (
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

// A gist tells one status from another that would mislead.
type gist struct {
	attempted, applied, reason string
	conditions, objects        int
}

func gistOf(ks *kustomizev1.Kustomization) gist {
	g := gist{attempted: ks.Status.LastAttemptedRevision, applied: ks.Status.LastAppliedRevision, conditions: len(ks.Status.Conditions)}
	if ready := apimeta.FindStatusCondition(ks.Status.Conditions, meta.ReadyCondition); ready != nil {
		g.reason = ready.Reason
	}
	if ks.Status.Inventory != nil {
		g.objects = len(ks.Status.Inventory.Entries)
	}
	return g
}

// intents has the gist of the status that each app was last given by this process. A request
// of a former leader, sent before it was paused, can land after ours.
type intents struct{ gists sync.Map }

func (i *intents) note(ks *kustomizev1.Kustomization) {
	i.gists.Store(client.ObjectKeyFromObject(ks), gistOf(ks))
}

func (i *intents) forget(key types.NamespacedName) { i.gists.Delete(key) }

// areOverwritten reports whether a status has become something else.
func (i *intents) areOverwritten(e event.UpdateEvent) bool {
	was, wasApp := e.ObjectOld.(*kustomizev1.Kustomization)
	is, isApp := e.ObjectNew.(*kustomizev1.Kustomization)
	meant, known := i.gists.Load(client.ObjectKeyFromObject(e.ObjectNew))
	return wasApp && isApp && known && gistOf(is) != gistOf(was) && gistOf(is) != meant
}
