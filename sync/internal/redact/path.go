package redact

import (
	"regexp"
	"strings"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

var (
	subscript = regexp.MustCompile(brackets)
	index     = regexp.MustCompile(`^\[\d+\]$`)
)

// Key shows a path whose last key is the manifest's own, and no schema's.
func Key(path string, manifest kustomize.Object) string {
	for _, field := range manifest.SecretFields {
		if general := generalize(path); manifest.HasSecretKeys && general == generalize(field) {
			path = general[:strings.Index(general, ".")+1] + Mask // A key may have dots itself.
			break
		}
	}
	return shownPath(path, manifest.SecretFields)
}

// causePath shows the field of a refusal's cause, which has the key of a map in brackets.
func causePath(path string, manifest kustomize.Object) string {
	if strings.HasSuffix(path, "]") && !strings.HasSuffix(generalize(path), "[*]") {
		return Key(path, manifest)
	}
	return shownPath(path, manifest.SecretFields)
}

// shownPath drops from a field's path the values that select a list's item, and masks what is beneath
// a secret field, whose keys may be secret too.
func shownPath(path string, secret kustomize.Fields) string {
	for _, field := range secret {
		if general, within := generalize(field), generalize(path); general != within && kustomize.Covers(general, within) {
			return strings.TrimPrefix(field+"."+Mask, ".")
		}
	}
	return subscript.ReplaceAllStringFunc(path, func(text string) string {
		if strings.Contains(text, "=") {
			return "[*]"
		}
		return text
	})
}

// generalize spells a path in one way, whichever item of a list it leads through.
func generalize(path string) string {
	return subscript.ReplaceAllStringFunc(path, func(text string) string {
		if index.MatchString(text) || strings.Contains(text, "=") {
			return "[*]"
		}
		return "." + strings.Trim(text, "[]")
	})
}
