// Package install makes and applies the objects that put Lockstep in a cluster.
package install

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"text/template"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

//go:embed workload.yaml
var workloadTemplate string

// fluxLabels are how `flux check` knows Flux's CRDs, and the release that they are from.
var fluxLabels = map[string]string{"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/version": "v2.9.0"}

// IsOfFlux reports whether an object is the CRD of one of Flux's kinds.
func IsOfFlux(obj *unstructured.Unstructured) bool {
	return ssautils.IsCRD(obj) && strings.HasSuffix(obj.GetName(), ".fluxcd.io")
}

// Workload describes Lockstep's Deployment.
type Workload struct {
	Namespace string
	Image     string
	RunFlags  []string
}

// Objects returns the namespace, the Deployment and all that goes with it.
func (w Workload) Objects() ([]*unstructured.Unstructured, error) {
	if problems := validation.IsDNS1123Label(w.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", w.Namespace, strings.Join(problems, "; "))
	}
	// A JSON string is a YAML string, whatever it holds.
	quote := func(text string) (string, error) {
		quoted, err := json.Marshal(text)
		return string(quoted), err
	}
	tmpl, err := template.New("workload").Funcs(template.FuncMap{"quote": quote}).Parse(workloadTemplate)
	if err != nil {
		return nil, err
	}
	var manifest bytes.Buffer
	if err := tmpl.Execute(&manifest, w); err != nil {
		return nil, err
	}
	return ssautils.ReadObjects(&manifest)
}

// Definitions reads the CRDs at the root of each file system.
func Definitions(sets ...fs.FS) ([]*unstructured.Unstructured, error) {
	return readDefinitions(sets, bytes.Clone)
}

// Outlines is [Definitions] without the fields of each kind, which are nine tenths of the cost of
// parsing. They serve to recognise a CRD, and must never be applied.
func Outlines(sets ...fs.FS) ([]*unstructured.Unstructured, error) {
	return readDefinitions(sets, withoutFields)
}

// withoutFields drops the properties of spec and status from a CRD as controller-gen indents it.
func withoutFields(manifest []byte) (outline []byte) {
	const indent = "            "
	isInside := false
	for line := range bytes.Lines(manifest) {
		isDeeper := bytes.HasPrefix(line, []byte(indent+" ")) || len(bytes.TrimSpace(line)) == 0
		if isInside = isInside && isDeeper || string(line) == indent+"properties:\n"; !isInside {
			outline = append(outline, line...)
		}
	}
	return outline
}

func readDefinitions(sets []fs.FS, prepare func(manifest []byte) []byte) ([]*unstructured.Unstructured, error) {
	var definitions []*unstructured.Unstructured
	for _, files := range sets {
		names, err := fs.Glob(files, "*.yaml")
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			manifest, err := fs.ReadFile(files, name)
			if err != nil {
				return nil, err
			}
			definition, err := ssautils.ReadObject(bytes.NewReader(prepare(manifest)))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if IsOfFlux(definition) {
				definition.SetLabels(labels.Merge(fluxLabels, labels.Set(Labels)))
			}
			definitions = append(definitions, definition)
		}
	}
	return definitions, nil
}

// DefinitionNames returns the names of what [Definitions] would read, without the cost of
// parsing it. Each file is named <group>_<plural>.yaml, as controller-gen names it.
func DefinitionNames(sets ...fs.FS) ([]string, error) {
	var names []string
	for _, files := range sets {
		paths, err := fs.Glob(files, "*.yaml")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			group, plural, _ := strings.Cut(strings.TrimSuffix(path, ".yaml"), "_")
			names = append(names, plural+"."+group)
		}
	}
	return names, nil
}
