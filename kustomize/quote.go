package kustomize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// publicInSecret are the fields of a Secret that hold no value.
	publicInSecret = Fields{"apiVersion", "kind", "type", "metadata.name", "metadata.namespace", "metadata.labels"}
	// secretInText finds a Secret's values in a text, such as a patch.
	secretInText = regexp.MustCompile(`(?i)stringdata|kind"?:\s*["']?secret\b`)
)

// mayHoldSecret reports whether the text of a field, as Git has it, may be a secret value. A
// placeholder in there may well be a part of a password, so no message quotes it.
func (o Object) mayHoldSecret(path, text string) bool {
	isPublic := slices.ContainsFunc(publicInSecret, func(field string) bool { return Covers(field, path) })
	return o.SecretFields.Overlap(path) || strings.EqualFold(o.GetKind(), "Secret") && !isPublic ||
		secretInText.MatchString(path) || secretInText.MatchString(text)
}

// beforePlaceholder cuts a path where a key has a placeholder.
func beforePlaceholder(path string) string {
	path, _, _ = strings.Cut(path, "${")
	return path
}

// explainUndefined names the field in place of the variable, if that may be a part of a secret value.
func (o Object) explainUndefined(variable string, err error) error {
	for path, value := range Walk(o.Object) {
		text, _ := value.(string)
		isUsed := strings.Contains(path+text, "${"+variable) || strings.Contains(path+text, "${#"+variable)
		if isUsed && o.mayHoldSecret(path, text) {
			return fmt.Errorf("%s has a placeholder whose variable is not set; its name is withheld, as the field is secret", beforePlaceholder(path))
		}
	}
	return err
}

// quote says what a message may call each of some texts of the object: itself, or else its field.
func (o Object) quote(texts []string) map[string]string {
	if len(texts) == 0 {
		return nil
	}
	quoted := make(map[string]string, len(texts))
	for _, text := range texts {
		quoted[text] = text
	}
	for path, value := range Walk(o.Object) {
		if text, _ := value.(string); text != "" && quoted[text] == text && o.mayHoldSecret(path, text) {
			quoted[text] = beforePlaceholder(path)
		}
	}
	return quoted
}
