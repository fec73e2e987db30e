package kustomization

import (
	"slices"
	"sync"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// headStart is how long the apps that a commit touches have the machine to themselves.
const headStart = 100 * time.Millisecond

// precedence lets the apps that a commit touches go before those that only have its revision
// to note. It goes by a guess, on which nothing but the order depends.
type precedence struct {
	mu sync.Mutex
	// inputs are what each app's last render read.
	inputs map[types.NamespacedName]kustomize.Inputs
	// bystanders have yet to note a revision, and are not to before their time.
	bystanders map[types.NamespacedName]time.Time
}

func newPrecedence() *precedence {
	return &precedence{inputs: map[types.NamespacedName]kustomize.Inputs{}, bystanders: map[types.NamespacedName]time.Time{}}
}

// arrange sorts a source's apps by the paths that have changed, which are nil if unknown.
func (o *precedence) arrange(apps []kustomizev1.Kustomization, changes []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var first []types.NamespacedName
	rest := make(map[types.NamespacedName]*kustomizev1.Kustomization, len(apps))
	for i := range apps {
		key := client.ObjectKeyFromObject(&apps[i])
		inputs, rendered := o.inputs[key]
		if rest[key] = &apps[i]; changes == nil || !rendered || slices.ContainsFunc(changes, inputs.Concern) {
			first = append(first, key)
		}
	}
	var turn time.Time
	if len(first) > 0 {
		turn = time.Now().Add(headStart)
	}
	// An app waits for its parent and its dependencies, so those come first too.
	for ; len(first) > 0; first = first[1:] {
		if ks := rest[first[0]]; ks != nil {
			delete(rest, first[0])
			delete(o.bystanders, first[0])
			first = append(append(first, app.ParentKeys(ks)...), app.DependencyKeys(ks)...)
		}
	}
	for key := range rest {
		o.bystanders[key] = turn
	}
}

// passed notes that an app has had its go.
func (o *precedence) passed(key types.NamespacedName, inputs kustomize.Inputs) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.inputs[key] = inputs
	delete(o.bystanders, key)
}

func (o *precedence) forget(key types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.inputs, key)
	delete(o.bystanders, key)
}

// wake queues apps, each in its turn.
func (o *precedence) wake(q queue, apps []kustomizev1.Kustomization) {
	ranked, hasRanks := q.(priorityqueue.PriorityQueue[reconcile.Request])
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range apps {
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&apps[i])}
		if turn, waits := o.bystanders[request.NamespacedName]; waits && hasRanks {
			ranked.AddWithOpts(priorityqueue.AddOpts{After: max(time.Until(turn), 0), Priority: new(handler.LowPriority)}, request)
		} else {
			q.Add(request)
		}
	}
}
