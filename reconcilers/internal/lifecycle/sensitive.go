package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

const (
	mask     = "***"
	withheld = "(more is withheld, as it may quote a Secret)"
)

// Sensitivity reports whether an object has, or has had, a Secret's value. Its status, its events
// and the log then get Lockstep's own words, and nothing that is put into them.
type Sensitivity = func(context.Context, schema.GroupVersionKind, metav1.Object) bool

type sensitiveManager struct {
	ctrl.Manager

	sensitivity Sensitivity
}

// WithSensitivity returns a manager for [Register], whose kinds then ask about each object.
func WithSensitivity(mgr ctrl.Manager, sensitivity Sensitivity) ctrl.Manager {
	return sensitiveManager{mgr, sensitivity}
}

// learnSensitivity returns the context for the kind's steps. For a sensitive object it has no log,
// which would get the API server's warnings, and whatever else a step has to say.
func (p *pass[T]) learnSensitivity(ctx context.Context) context.Context {
	if p.sensitivity == nil {
		return ctx
	}
	kind, _ := p.client.GroupVersionKindFor(p.obj) // The object was read through this client.
	if p.isSensitive = p.sensitivity(ctx, kind, p.obj); !p.isSensitive {
		return ctx
	}
	p.store.withholdsMessages = p.obj.GetAnnotations()[api.ShowCauseAnnotation] != "true"
	return logr.NewContext(ctx, logr.Discard())
}

// outlinedIf returns the verdict with its outline for a message, or as it is.
func (v Verdict) outlinedIf(isSensitive bool) Verdict {
	if isSensitive && v.outline != v.message {
		v.message = cmp.Or(v.outline, v.reason) + " " + withheld
	}
	return v
}

// outlineOf fills a format without the values. An int stays: that is a count, as no field of an
// API has that type.
func outlineOf(format string, args ...any) string {
	shown := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			shown[i] = arg
		case error:
			shown[i] = verbatim(cmp.Or(outlineOfError(arg), mask))
		default:
			shown[i] = verbatim(mask)
		}
	}
	return fmt.Sprintf(format, shown...)
}

// verbatim is printed as it is, whatever the verb.
type verbatim string

func (v verbatim) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, string(v)) }

// outlineOfError is empty for an error of which nothing is known to be free of values. Of the API
// server's refusal, it gives the sort and the fields at fault, up to the first key of a map.
func outlineOfError(err error) string {
	if halt, ok := errors.AsType[verdictError](err); ok {
		return halt.verdict.outline
	}
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return ""
	}
	parts := []string{"the API server answers " + cmp.Or(string(refusal.ErrStatus.Reason), "with an error")}
	for _, cause := range cmp.Or(refusal.ErrStatus.Details, &metav1.StatusDetails{}).Causes {
		if field, _, _ := strings.Cut(cause.Field, "["); field != "" && !slices.Contains(parts, field) {
			parts = append(parts, field)
		}
	}
	return strings.Join(parts, ", ")
}

// rewordedError is a failure as the controller may log it.
type rewordedError struct {
	cause   error
	message string
}

func (e rewordedError) Error() string { return e.message }
func (e rewordedError) Unwrap() error { return e.cause }

// withholdMessages replaces the messages that a kind has put into its status, as of a pod or a map.
// Those that repeat the verdict stay.
func (s *store[T]) withholdMessages() {
	if !s.withholdsMessages {
		return
	}
	ready := cmp.Or(meta.FindStatusCondition(s.loop.kind.Status(s.obj).Conditions, fluxmeta.ReadyCondition), &metav1.Condition{})
	withholdWithin(reflect.ValueOf(s.obj).Elem().FieldByName("Status"), ready.Message)
}

// messageFields are the names that a status has for free text.
var messageFields = []string{"Message", "FailureText", "SuspensionCause"}

// withholdWithin goes by the fields' names, so that it covers the fields that are yet to be written.
func withholdWithin(value reflect.Value, verdict string) {
	switch value.Kind() { //nolint:exhaustive // The others hold no fields.
	case reflect.Pointer:
		withholdWithin(value.Elem(), verdict)
	case reflect.Slice:
		for i := range value.Len() {
			withholdWithin(value.Index(i), verdict)
		}
	case reflect.Map:
		for _, key := range value.MapKeys() {
			entry := reflect.New(value.Type().Elem()).Elem()
			entry.Set(value.MapIndex(key))
			withholdWithin(entry, verdict)
			value.SetMapIndex(key, entry)
		}
	case reflect.Struct:
		for field, content := range value.Fields() {
			if slices.Contains(messageFields, field.Name) && content.Kind() == reflect.String && content.String() != "" && content.String() != verdict {
				content.SetString(withheld)
			} else if field.IsExported() {
				withholdWithin(content, verdict)
			}
		}
	}
}
