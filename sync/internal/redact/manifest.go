package redact

import (
	"maps"
	"reflect"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// Manifest returns a manifest with only the keys of each Secret in it: of itself, of one that
// it embeds, and of one that it patches. It tells which values differ from those of an earlier
// manifest, which may be nil.
func Manifest(manifest, earlier map[string]any) any {
	return mask(conceal(manifest), conceal(earlier))
}

// HoldsSecret reports whether a manifest is a Secret, embeds one or patches one.
func HoldsSecret(manifest map[string]any) bool { return hasConcealed(conceal(manifest)) }

// HoldsClearSecret reports whether [Manifest] would hide anything but what SOPS has written.
func HoldsClearSecret(manifest map[string]any) bool {
	withoutSOPS := maps.Clone(manifest)
	delete(withoutSOPS, "sops")
	for _, within := range kustomize.Walk(conceal(withoutSOPS)) {
		if hidden, isHidden := within.(concealed); isHidden && hidden.value != nil {
			if text, _ := hidden.value.(string); !strings.HasPrefix(text, "ENC[") {
				return true
			}
		}
	}
	return false
}

// concealed stands in a copy of a manifest for a value that is not to be shown.
type concealed struct{ value any }

func hasConcealed(value any) bool {
	for _, within := range kustomize.Walk(value) {
		if _, found := within.(concealed); found {
			return true
		}
	}
	return false
}

func conceal(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if isMeantAsSecret(value) {
			return concealSecret(value)
		}
		shown := mapValues(value, func(_ string, field any) any { return conceal(field) })
		if patch, isPatch := value["patch"]; isPatch {
			shown["patch"] = concealPatch(patch, value["target"])
		}
		return shown
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			shown[i] = conceal(item)
		}
		return shown
	default:
		return value
	}
}

// isMeantAsSecret also knows a Secret whose kind is misspelt, by its fields: of the core kinds, only
// a ConfigMap has data too. A reference to a Secret has no metadata.
func isMeantAsSecret(manifest map[string]any) bool {
	kind, _ := manifest["kind"].(string)
	hasSecretData := manifest["stringData"] != nil || manifest["data"] != nil && manifest["apiVersion"] == "v1" && kind != "ConfigMap"
	return manifest["metadata"] != nil && (strings.EqualFold(kind, "Secret") || hasSecretData)
}

// concealSecret lists what is shown, so that a misspelt or misplaced field is not. Annotations
// are not, as kubectl leaves a copy of the values in one.
func concealSecret(secret map[string]any) map[string]any {
	return mapValues(secret, func(key string, field any) any {
		metadata, isMap := field.(map[string]any)
		switch {
		case key == "metadata" && isMap:
			return mapValues(metadata, func(key string, field any) any {
				if key == "name" || key == "namespace" || key == "labels" {
					return field
				}
				return keysOf(field)
			})
		case !isMap && (key == "apiVersion" || key == "kind" || key == "type" || key == "immutable" || key == "$patch"):
			return field
		default:
			return keysOf(field)
		}
	})
}

func keysOf(value any) any {
	if fields, isMap := value.(map[string]any); isMap {
		return mapValues(fields, func(_ string, field any) any { return concealed{field} })
	}
	return concealed{value}
}

func mapValues(fields map[string]any, convert func(key string, field any) any) map[string]any {
	converted := maps.Clone(fields)
	for key, field := range fields {
		converted[key] = convert(key, field)
	}
	return converted
}

var (
	documentStart = regexp.MustCompile(`(?m)^---.*$`)
	// secretWords are in any patch that may be a Secret's, and dataPath in one of its values.
	secretWords = regexp.MustCompile(`(?i)secret|stringdata`)
	dataPath    = regexp.MustCompile(`(?i)^/(string)?data\b`)
)

// concealPatch leaves a patch as it is, unless it has a Secret's values. Then it is parsed.
func concealPatch(patch, target any) any {
	selector, _ := target.(map[string]any)
	kind, _ := selector["kind"].(string)
	matches, err := regexp.MatchString("(?i)^(?:"+kind+")$", "Secret")
	forSecrets, forAnyKind := matches || err != nil, selector != nil && kind == ""

	documents := []any{patch}
	if text, isText := patch.(string); isText {
		if documents, err = parseDocuments(text); err != nil && (forSecrets || forAnyKind || secretWords.MatchString(text)) {
			return concealed{text}
		}
	}
	for i, document := range documents {
		documents[i] = concealDocument(document, forSecrets, forAnyKind)
	}
	switch {
	case !hasConcealed(documents):
		return patch
	case len(documents) == 1:
		return documents[0]
	default:
		return documents
	}
}

func parseDocuments(text string) (documents []any, _ error) {
	for _, part := range documentStart.Split(text, -1) {
		var document any
		if err := yaml.Unmarshal([]byte(part), &document); err != nil {
			return nil, err
		} else if document != nil {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// concealDocument takes a strategic merge patch, or the operations of a JSON patch.
func concealDocument(document any, forSecrets, forAnyKind bool) any {
	switch document := document.(type) {
	case map[string]any:
		kind, _ := document["kind"].(string)
		if forSecrets || strings.EqualFold(kind, "Secret") || document["stringData"] != nil || forAnyKind && document["data"] != nil {
			return concealSecret(document)
		}
	case []any:
		shown := make([]any, len(document))
		for i, item := range document {
			shown[i] = concealOperation(item, forSecrets, forAnyKind)
		}
		return shown
	default:
		if forSecrets {
			return concealed{document}
		}
	}
	return conceal(document)
}

func concealOperation(item any, forSecrets, forAnyKind bool) any {
	operation, isMap := item.(map[string]any)
	switch path, _ := operation["path"].(string); {
	case !forSecrets && (!forAnyKind || !dataPath.MatchString(path)):
		return conceal(item)
	case !isMap:
		return concealed{item}
	}
	return mapValues(operation, func(key string, field any) any {
		if key == "op" || key == "path" || key == "from" {
			return field
		}
		return keysOf(field)
	})
}

// mask puts words in the place of what is concealed.
func mask(value, earlier any) any {
	switch value := value.(type) {
	case concealed:
		if earlier != nil && !reflect.DeepEqual(value, earlier) {
			return "(hidden, changed)"
		}
		return "(hidden)"
	case map[string]any:
		fields, _ := earlier.(map[string]any)
		return mapValues(value, func(key string, field any) any { return mask(field, fields[key]) })
	case []any:
		items, _ := earlier.([]any)
		shown := make([]any, len(value))
		for i, item := range value {
			var was any
			if i < len(items) {
				was = items[i]
			}
			shown[i] = mask(item, was)
		}
		return shown
	default:
		return value
	}
}
