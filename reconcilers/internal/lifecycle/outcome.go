package lifecycle

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An outcome is what this process knows for certain of an object's latest intent. It stands in
// for a status write that failed. Without it, the loop has to search for the result.
type outcome struct {
	uid      types.UID
	deadline metav1.Time
	// id is empty if nothing was made.
	id string
}

func (p *pass[T]) rememberOutcome(id string) {
	p.outcomes.Store(client.ObjectKeyFromObject(p.obj), outcome{p.obj.GetUID(), p.status.Intent.Deadline, id})
}

func (p *pass[T]) forgetOutcome() { p.outcomes.Delete(client.ObjectKeyFromObject(p.obj)) }

// recallOutcome settles an intent that only seems to be unanswered.
func (p *pass[T]) recallOutcome(resource ServerNamed) {
	value, _ := p.outcomes.Load(client.ObjectKeyFromObject(p.obj))
	known, ok := value.(outcome)
	intent := p.status.Intent
	switch {
	case !ok || resource.ID() != "" || intent == nil || known.uid != p.obj.GetUID() || !known.deadline.Equal(&intent.Deadline):
	case known.id == "":
		p.status.Intent = nil
	default:
		resource.Bind(known.id)
	}
}
