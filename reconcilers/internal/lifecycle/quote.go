package lifecycle

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
)

// A Quote returns what events and the log may have of a condition's message. They have more
// readers than the object, whose spec may hold a Secret's value.
type Quote = func(context.Context, schema.GroupVersionKind, metav1.Object, metav1.Condition) string

type quotingManager struct {
	ctrl.Manager

	quote Quote
}

// WithQuote returns a manager for [Register], whose kinds then pass their messages through quote.
func WithQuote(mgr ctrl.Manager, quote Quote) ctrl.Manager { return quotingManager{mgr, quote} }

func (p *pass[T]) quotable(ctx context.Context, reason, message string) string {
	if p.quote == nil {
		return message
	}
	kind, _ := p.client.GroupVersionKindFor(p.obj) // The object was read through this client.
	return p.quote(ctx, kind, p.obj, metav1.Condition{Reason: reason, Message: message})
}

// quotableError rewords a failure for the controller, which logs it.
func (p *pass[T]) quotableError(ctx context.Context, reason string, failure error) error {
	return rewordedError{failure, p.quotable(ctx, reason, failure.Error())}
}

type rewordedError struct {
	cause   error
	message string
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }
