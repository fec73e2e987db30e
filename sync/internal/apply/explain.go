package apply

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// maxProblems keeps a message readable when one cause fails a thousand objects.
const maxProblems = 20

var secretKind = schema.GroupKind{Kind: "Secret"}

func joinProblems(problems []error) error {
	if extra := len(problems) - maxProblems; extra > 0 {
		problems = append(problems[:maxProblems:maxProblems], fmt.Errorf("and %d more", extra))
	}
	return errors.Join(problems...)
}

// explain names the file, the object and the cause of a step's error.
func (s *step) explain() string {
	cause := s.err.Error()
	switch {
	case apimeta.IsNoMatchError(s.err):
		cause = fmt.Sprintf("the cluster does not serve %s in %s", s.ref.GVK.Kind, s.ref.GVK.GroupVersion())
	case s.ref.GVK.GroupKind() == secretKind:
		cause = hideSecret(cause, s.manifest)
	}
	return s.describe(cause)
}

func (d desired) describe(cause string) string {
	return fmt.Sprintf("%s: %s: %s", d.file, d.ref, cause)
}

// hideSecret removes a Secret's values from what the API server or a webhook
// said about it.
func hideSecret(message string, manifest []byte) string {
	// A value of the wrong type is echoed in Go's notation, which no search for
	// the value itself would find.
	message, _, _ = strings.Cut(message, ", got ")

	var secret struct {
		Data       map[string]json.RawMessage `json:"data"`
		StringData map[string]json.RawMessage `json:"stringData"`
	}
	if json.Unmarshal(manifest, &secret) != nil {
		return "data and stringData must be maps of strings"
	}
	var values redact.Values
	for _, fields := range []map[string]json.RawMessage{secret.Data, secret.StringData} {
		for _, raw := range fields {
			var value string
			if json.Unmarshal(raw, &value) != nil {
				value = string(raw)
			}
			values.Add(value)
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
				values.Add(string(decoded))
			}
		}
	}
	return values.Hide(message)
}
