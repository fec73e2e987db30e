package crd

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A KindCheck returns an [*UnservedError] for a kind that is known to have no controller. It makes
// no request for a kind that is outside the families of the embedded reconcilers, or is served.
type KindCheck func(context.Context, schema.GroupKind) error

// An UnservedError says that nothing would act on an object: Lockstep has taken the place of the
// operator that defines its kind, and serves only some of that operator's kinds.
type UnservedError struct {
	Kind schema.GroupKind
	// Family is the name of the flag that leaves all those kinds to their operator.
	Family string
	// Served are the kinds of the family that Lockstep serves.
	Served []schema.GroupKind
}

func (e *UnservedError) Error() string {
	return fmt.Sprintf("Lockstep does not serve %s, so this would have no effect; remove it, or run that kind's own operator and Lockstep with --%s=false", e.Kind.Kind, e.Family)
}
