package generator

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// MaxArtifacts is the most that a pathPattern may lead to. The schema allows as many without one.
const MaxArtifacts = 1000

var placeholder = regexp.MustCompile(`\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// Expand returns the generator's artifacts. With a pathPattern, there is a set for each folder
// that matches.
func (g Generator) Expand(inputs Inputs) ([]Artifact, error) {
	if err := g.validate(); err != nil {
		return nil, err
	} else if g.Spec.PathPattern == "" {
		return g.declared(), nil
	}
	source, pattern := g.locate(g.Spec.PathPattern)
	matcher, err := compilePattern(pattern)
	if err != nil {
		return nil, invalid("spec.pathPattern: %v", err)
	}
	input := inputs(source)
	if input.Err != nil {
		return nil, input.Err
	}
	var artifacts []Artifact
	declared, folderOf, depth := g.declared(), map[string]string{}, strings.Count(pattern, "/")
	err = fs.WalkDir(input.Files, ".", func(folder string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || folder == "." || strings.Count(folder, "/") < depth {
			return err
		}
		match := matcher.FindStringSubmatch(folder)
		for i := 0; match != nil && i < len(declared); i++ {
			a, err := declared[i].filledIn(matcher.SubexpNames()[1:], match[1:])
			switch other, isTaken := folderOf[a.Source.Name]; {
			case err != nil:
				return fmt.Errorf("the folder %s: %w", folder, err)
			case isTaken:
				return fmt.Errorf("the folders %s and %s both give the name %s", other, folder, a.Source.Name)
			case len(artifacts) == MaxArtifacts:
				return fmt.Errorf("it leads to more than %d artifacts", MaxArtifacts)
			}
			artifacts, folderOf[a.Source.Name] = append(artifacts, a), folder
		}
		return fs.SkipDir
	})
	if err != nil {
		return nil, fmt.Errorf("spec.pathPattern: %w", err)
	}
	return artifacts, nil
}

func compilePattern(pattern string) (*regexp.Regexp, error) {
	literals := placeholder.Split(pattern, -1)
	if slices.ContainsFunc(literals, hasBraces) {
		return nil, fmt.Errorf("%q has braces around no name; write a placeholder as {app}", pattern)
	}
	var names []string
	parts := []string{regexp.QuoteMeta(literals[0])}
	for i, match := range placeholder.FindAllStringSubmatch(pattern, -1) {
		name := match[1]
		if slices.Contains(names, name) {
			return nil, fmt.Errorf("{%s} is used twice", name)
		} else if len(validation.IsQualifiedName(name)) > 0 {
			return nil, fmt.Errorf("{%s} cannot be the key of a label", name)
		}
		names, parts = append(names, name), append(parts, "(?P<"+name+">[^/]+)", regexp.QuoteMeta(literals[i+1]))
	}
	return regexp.Compile("^" + strings.Join(parts, "") + "$")
}

func hasBraces(text string) bool { return strings.ContainsAny(text, "{}") }

// filledIn puts captures in place of the placeholders: as they are in paths, and in lower case in
// the name and the labels.
func (a Artifact) filledIn(names, captures []string) (_ Artifact, err error) {
	raw := map[string]string{}
	a.Labels, a.Copies = map[string]string{}, slices.Clone(a.Copies)
	for i, name := range names {
		raw[name], a.Labels[name] = captures[i], strings.ToLower(captures[i])
		if len(validation.IsValidLabelValue(a.Labels[name])) > 0 {
			return a, fmt.Errorf("%q cannot be the value of the label %s", a.Labels[name], name)
		}
	}
	fill := func(text string, values map[string]string) string {
		filled := placeholder.ReplaceAllStringFunc(text, func(found string) string { return cmp.Or(values[strings.Trim(found, "{}")], found) })
		if hasBraces(filled) && err == nil {
			err = fmt.Errorf("%q has a placeholder other than {%s}", text, strings.Join(slices.Sorted(maps.Keys(values)), "}, {"))
		}
		return filled
	}
	a.Source.Name = fill(a.Source.Name, a.Labels)
	for i := range a.Copies {
		a.Copies[i].From, a.Copies[i].To = fill(a.Copies[i].From, raw), fill(a.Copies[i].To, raw)
	}
	if err == nil && len(validation.IsDNS1123Subdomain(a.Source.Name)) > 0 {
		err = fmt.Errorf("%q cannot be the name of an object", a.Source.Name)
	}
	return a, err
}

// declaration returns the entry of the spec that has a name or, with a pathPattern, may come to have it.
func (g Generator) declaration(name string) *generatorv1.OutputArtifact {
	for i := range g.Spec.OutputArtifacts {
		spec := &g.Spec.OutputArtifacts[i]
		if spec.Name == name {
			return spec
		} else if g.Spec.PathPattern == "" {
			continue
		}
		if matches, _ := path.Match(placeholder.ReplaceAllString(spec.Name, "*"), name); matches {
			return spec
		}
	}
	return nil
}

// MayMake reports whether the generator makes an artifact, or would for the right folder.
func (g Generator) MayMake(name string) bool {
	return g.DeletionTimestamp == nil && g.declaration(name) != nil
}
