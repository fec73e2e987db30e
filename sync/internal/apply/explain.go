package apply

import (
	"errors"
	"fmt"

	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// maxProblems keeps a message readable when one cause fails a thousand objects.
const maxProblems = 20

func joinProblems(problems []error) error {
	if extra := len(problems) - maxProblems; extra > 0 {
		problems = append(problems[:maxProblems:maxProblems], fmt.Errorf("and %d more", extra))
	}
	return errors.Join(problems...)
}

// explain names the file, the object and the cause of a step's error.
func (s *step) explain() string { return s.explainError(s.err) }

func (s *step) explainError(err error) string {
	cause := err.Error()
	switch {
	case apimeta.IsNoMatchError(err):
		cause = fmt.Sprintf("the cluster does not serve %s in %s", s.ref.GVK.Kind, s.ref.GVK.GroupVersion())
	case s.isSensitive(s.ref, s.owner()), redact.HoldsSecret(s.rendered.Object):
		cause = redact.Error(err, s.rendered)
	}
	return s.describe(cause)
}

func (d desired) describe(cause string) string {
	return fmt.Sprintf("%s: %s: %s", d.file, d.ref, cause)
}
