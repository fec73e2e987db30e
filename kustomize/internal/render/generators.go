package render

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// verbatimPrefix starts the name of a file that exists only for kustomize.
const verbatimPrefix = ".lockstep-verbatim-"

// checkGenerators returns the ConfigMaps and Secrets that k generates.
func (b *build) checkGenerators(k *kustomization) ([]declaration, error) {
	var declared []declaration
	check := func(kind string, args types.GeneratorArgs) error {
		if behavior := types.NewGenerationBehavior(args.Behavior); behavior != types.BehaviorMerge && behavior != types.BehaviorReplace {
			declared = append(declared, declaration{kind: kind, name: args.Name, namespace: args.Namespace, file: k.file.Name, generated: true})
		}
		return b.checkSources(k.referrer, args.KvPairSources, kind == secretKind)
	}
	for _, generator := range k.ConfigMapGenerator {
		if err := check("ConfigMap", generator.GeneratorArgs); err != nil {
			return nil, err
		}
	}
	for _, generator := range k.SecretGenerator {
		if err := check(secretKind, generator.GeneratorArgs); err != nil {
			return nil, err
		}
	}
	return declared, b.addCost(cost{objects: len(declared)})
}

// checkSources checks what a generator reads, and edits sources.FileSources in
// place to name verbatim copies.
func (b *build) checkSources(from referrer, sources types.KvPairSources, secret bool) error {
	var values []string
	for _, literal := range sources.LiteralSources {
		key, value, ok := strings.Cut(literal, "=")
		if !ok || key == "" {
			return from.errorf(literal, "a literal must have the form key=value")
		}
		values = append(values, strings.Trim(value, `"'`))
	}
	for _, entry := range sources.EnvSources {
		more, err := b.readEnvFile(from, entry, secret)
		if err != nil {
			return err
		}
		values = append(values, more...)
	}
	for i, entry := range sources.FileSources {
		key, target, keyed := strings.Cut(entry, "=")
		if !keyed {
			key, target = path.Base(entry), entry
		}
		name, raw, err := b.read(from, entry, target)
		if err == nil && secret {
			raw, err = b.repository.Decrypt(name)
		}
		if err == nil {
			err = yamlfile.CheckConflict(name, raw)
		}
		if err != nil {
			return err
		}
		// The file may also be a resource or a kustomization, which kustomize
		// reads in an edited form. What it embeds must be the original.
		verbatim := fmt.Sprint(verbatimPrefix, len(b.files.replaced))
		b.files.replaced[path.Join(mounted(from.dir), verbatim)] = raw
		sources.FileSources[i] = key + "=" + verbatim
		values = append(values, string(raw))
	}
	if secret {
		b.secrets.add(values...)
	}
	return b.addCost(cost{content: 2 * len(values)})
}

// readEnvFile returns the values in a file of KEY=value lines.
func (b *build) readEnvFile(from referrer, entry string, secret bool) ([]string, error) {
	name, raw, err := b.read(from, entry, entry)
	plain := raw
	if err == nil && secret {
		plain, err = b.repository.Decrypt(name)
	}
	if err != nil {
		return nil, err
	}
	text := yamlfile.Text(plain)
	if err := (&yamlfile.File{Name: name, Text: text}).CheckConflictMarkers(); err != nil {
		return nil, err
	}
	b.files.showAsText(name, raw, text)

	var values []string
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("%s:%d: the line is not UTF-8", name, i+1)
		}
		_, value, _ := bytes.Cut(line, []byte("="))
		values = append(values, string(value))
	}
	return values, nil
}
