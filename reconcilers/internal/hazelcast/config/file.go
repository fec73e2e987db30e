package config

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const rootKey = "hazelcast"

// A tree is a YAML mapping of any shape, which is all that is known of a user's.
type tree = map[string]any

// Custom is member YAML of the user's own.
type Custom struct {
	sections tree
	// overwrite lets it win over what Lockstep generates, key by key.
	overwrite bool
}

// ParseCustom accepts sections with or without the key "hazelcast" around them.
// Like members it reads YAML 1.2, where OFF is a word and not a boolean.
func ParseCustom(text string, overwrite bool) (Custom, error) {
	var sections tree
	documents := yaml.NewDecoder(strings.NewReader(text))
	if err := documents.Decode(&sections); err != nil && !errors.Is(err, io.EOF) {
		return Custom{}, errors.New(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	var next tree
	if err := documents.Decode(&next); len(next) > 0 || err != nil && !errors.Is(err, io.EOF) {
		return Custom{}, errors.New("it has more than one YAML document")
	}
	if root, wrapped := sections[rootKey]; wrapped && len(sections) == 1 {
		inner, ok := root.(tree)
		if !ok && root != nil {
			return Custom{}, errors.New("the key hazelcast must hold a mapping")
		}
		sections = inner
	}
	return Custom{sections, overwrite}, nil
}

// File returns the configuration that members start from, and the paths in custom that were
// ignored in favour of Lockstep's own.
func File(settings Settings, live *Live, custom Custom) (file []byte, ignored []string) {
	sections, named := treeOf(settings), treeOf(live)
	maps.Copy(sections, named)
	for _, key := range slices.Sorted(maps.Keys(custom.sections)) {
		theirs := custom.sections[key]
		ours, taken := sections[key]
		ourEntries, _ := ours.(tree)
		theirEntries, isMapping := theirs.(tree)
		switch {
		case !taken, custom.overwrite:
			sections[key] = overlay(ours, theirs)
		case isMapping && (named[key] != nil || key == "properties"):
			// Otherwise the first Map would remove all the user's own maps.
			for _, name := range slices.Sorted(maps.Keys(theirEntries)) {
				if _, taken := ourEntries[name]; taken {
					ignored = append(ignored, key+"."+name)
				} else {
					ourEntries[name] = theirEntries[name]
				}
			}
		default:
			ignored = append(ignored, key)
		}
	}
	return Marshal(tree{rootKey: sections}), ignored
}

func treeOf[T any](value T) tree {
	t := tree{}
	if err := yaml.Unmarshal(Marshal(value), &t); err != nil {
		panic(err) // It was written a moment ago.
	}
	return t
}

func overlay(under, over any) any {
	lower, lowerIsMapping := under.(tree)
	upper, upperIsMapping := over.(tree)
	if !lowerIsMapping || !upperIsMapping {
		return over
	}
	for key, value := range upper {
		lower[key] = overlay(lower[key], value)
	}
	return lower
}
