package redact

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// Error words the failure of a request about an object that has secret values. Its manifest may be zero.
// What the server said is replaced by its outline, and what Lockstep has added to that stays.
func Error(err error, manifest kustomize.Object) string {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		outline := Outline(refusal, manifest) + Withheld
		if before, after, found := strings.Cut(err.Error(), refusal.Error()); found {
			return before + outline + after
		}
		return outline
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err.Error() // The address has the object's name, escaped.
	}
	return err.Error()
}

const (
	undeclared = "field not declared in schema"

	quoted   = `"(?:\\.|[^"\\])*"`
	brackets = `\[(?:` + quoted + `|[^\]"])*\]`
)

var (
	// refuser matches from the start, where no value can stand, and captures who refused and why.
	refuser = regexp.MustCompile(`^(?:\S+ (?:` + quoted + ` )?is forbidden: |Internal error occurred: )?(` +
		`admission webhook "[\w.-]+" denied the request|failed calling webhook "[\w.-]+"|` +
		`ValidatingAdmissionPolicy '[\w.-]+' with binding '[\w.-]+' denied request|` +
		`User "[\w:@.-]+" cannot \w+ resource "[\w/.-]+" in API group "[\w.-]*")`)
	// misfit is the first field that does not fit its schema. No cause lists that one.
	misfit = regexp.MustCompile(`^failed to create typed patch object \(.*?\): (?:errors:\s+)?\.((?:[\w./-]|` + brackets + `)+): ` +
		`(` + undeclared + `|duplicate entries|expected (?:string|numeric|boolean|list|map))`)
	word = regexp.MustCompile(`^[A-Z][A-Za-z]*$`)

	// phrases are common causes. They are taken from here, so they can hold no value.
	phrases = []string{
		"immutable", "illegal base64 data", "cannot unmarshal", "exceeded quota", "violates PodSecurity",
		"because it is being terminated", "already allocated", "connection refused", "no endpoints available", "context deadline exceeded",
	}
)

// Outline gives the sort of a refusal, who refused, and each field at fault with the sort of
// its fault. It has no value.
func Outline(refusal *apierrors.StatusError, manifest kustomize.Object) string {
	status := refusal.ErrStatus
	details := cmp.Or(status.Details, &metav1.StatusDetails{})
	var parts []string
	if match := refuser.FindStringSubmatch(status.Message); match != nil {
		parts = append(parts, match[1])
	}
	if match := misfit.FindStringSubmatch(status.Message); match != nil {
		path := shownPath(match[1], manifest.SecretFields)
		if match[2] == undeclared {
			path = Key(match[1], manifest)
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", path, match[2]))
	}
	if apierrors.IsNotFound(refusal) && details.Kind == "namespaces" {
		parts = append(parts, "its namespace does not exist")
	}
	for _, cause := range details.Causes {
		if part := fmt.Sprintf("%s (%s)", causePath(cause.Field, manifest), Reason(string(cause.Type), "Refused")); cause.Field != "" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	for _, phrase := range phrases {
		if strings.Contains(status.Message, phrase) {
			parts = append(parts, phrase)
		}
	}
	return strings.Join(append([]string{Reason(string(status.Reason), "Refused")}, parts...), ", ")
}

// Reason returns the reason of a condition or a refusal if that is one word in CamelCase, as it
// should be, and so no text that was made from values.
func Reason(reason, otherwise string) string {
	if word.MatchString(reason) {
		return reason
	}
	return otherwise
}

// Condition says what may be said of an object's condition in place of its message.
func Condition(condition metav1.Condition) string {
	return Reason(condition.Reason, "no reason given") + Withheld
}
