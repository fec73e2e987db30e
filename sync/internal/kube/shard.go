package kube

import (
	"github.com/fluxcd/pkg/runtime/predicates"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Shard is the objects that this process reconciles. The zero value has all. The
// cache holds the others too, since an object may refer to them.
type Shard struct{ Selector labels.Selector }

// Has reports whether an object is in the shard.
func (s Shard) Has(obj client.Object) bool {
	return s.Selector == nil || s.Selector.Matches(labels.Set(obj.GetLabels()))
}

// IsPartial reports whether there can be objects outside the shard.
func (s Shard) IsPartial() bool { return s.Selector != nil && !s.Selector.Empty() }

// LabelsOf returns those labels of an object that put it in the shard.
func (s Shard) LabelsOf(obj client.Object) labels.Set {
	kept := labels.Set{}
	if s.Selector == nil {
		return kept
	}
	requirements, _ := s.Selector.Requirements()
	for _, requirement := range requirements {
		if value, ok := obj.GetLabels()[requirement.Key()]; ok {
			kept[requirement.Key()] = value
		}
	}
	return kept
}

// Predicate passes the events that need a reconciliation: a new spec, a request to
// reconcile, and a move into or out of the shard.
func (s Shard) Predicate() predicate.Predicate {
	moved := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return s.Has(e.ObjectOld) != s.Has(e.ObjectNew) }}
	return predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicates.ReconcileRequestedPredicate{}, moved)
}
