package render

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

const schemaURL = "file:///values.schema.json"

// unfetched stands in for every schema that a $ref names outside its own file. It allows anything.
type unfetched struct{}

func (unfetched) Load(string) (any, error) { return true, nil }

// validate holds values to the schema of a chart, and to those of its subcharts. A stand-in may be
// allowed to fit anywhere.
func validate(loaded *chart.Chart, values map[string]any, allowsStandIns bool) error {
	if loaded.Schema != nil {
		schema, err := compile(loaded.Schema)
		if err != nil {
			return plain("%s/values.schema.json: %v", loaded.ChartFullPath(), err)
		}
		if misfit, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok && (!allowsStandIns || !isAboutStandIns(misfit, values)) {
			return describeMisfit(loaded, misfit)
		}
	}
	for _, subchart := range loaded.Dependencies() {
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			if err := validate(subchart, own, allowsStandIns); err != nil {
				return err
			}
		}
	}
	return nil
}

func compile(text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(unfetched{})
	if err := compiler.AddResource(schemaURL, withoutOuterPointers(document)); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// withoutOuterPointers makes each $ref into another file name that file whole, since [unfetched]
// has no parts. One that names the schema by its own $id stays.
func withoutOuterPointers(document any) any {
	root, _ := document.(map[string]any)
	id, _ := root["$id"].(string)
	var visit func(any)
	visit = func(node any) {
		switch node := node.(type) {
		case map[string]any:
			ref, _ := node["$ref"].(string)
			if file, _, _ := strings.Cut(ref, "#"); file != "" && file != strings.TrimSuffix(id, "#") {
				node["$ref"] = file
			}
			for _, child := range node {
				visit(child)
			}
		case []any:
			for _, child := range node {
				visit(child)
			}
		}
	}
	visit(document)
	return document
}

func describeMisfit(loaded *chart.Chart, misfit *jsonschema.ValidationError) *Error {
	var details, places []string
	for pending := []*jsonschema.ValidationError{misfit}; len(pending) > 0; pending = pending[1:] {
		if cause := pending[0]; len(cause.Causes) > 0 {
			pending = append(pending, cause.Causes...)
		} else {
			details, places = append(details, cause.Error()), append(places, "/"+strings.Join(cause.InstanceLocation, "/"))
		}
	}
	slices.Sort(details)
	slices.Sort(places)
	subject := "the values do not fit " + loaded.ChartFullPath() + "/values.schema.json"
	return &Error{Message: subject + ": " + strings.Join(details, "; "), Outline: subject + " at " + strings.Join(slices.Compact(places), ", ")}
}
