package kustomize

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// retyped returns the texts with placeholders that have become something other
// than text.
func retyped(before, after any) (placeholders []string) {
	switch before := before.(type) {
	case string:
		if _, stillText := after.(string); !stillText && strings.Contains(before, "${") {
			return []string{before}
		}
	case map[string]any:
		fields, _ := after.(map[string]any)
		for key, field := range fields {
			placeholders = append(placeholders, retyped(before[key], field)...)
		}
	case []any:
		items, _ := after.([]any)
		for i := range min(len(before), len(items)) {
			placeholders = append(placeholders, retyped(before[i], items[i])...)
		}
	}
	return placeholders
}

// warnOfLostQuotes tells of the retyped placeholders that their file has in quotes.
// Kustomize drops those before substitution, which few expect.
func warnOfLostQuotes(object Object, file []byte, placeholders map[string]string) (warnings []string) {
	for _, text := range slices.Sorted(maps.Keys(placeholders)) {
		if bytes.Contains(file, []byte(`"`+text+`"`)) || bytes.Contains(file, []byte(`'`+text+`'`)) {
			warnings = append(warnings, fmt.Sprintf(
				"%s: %s: %s is in quotes, but kustomize drops them, and its value is no longer a string; make quotes part of the value",
				object.File, object.describe(), placeholders[text]))
		}
	}
	return warnings
}
