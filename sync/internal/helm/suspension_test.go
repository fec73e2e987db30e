package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestWhichUpdatesMayEndASuspensionUnasked(t *testing.T) {
	const flux = "kustomize.toolkit.fluxcd.io/v1"
	type spec = map[string]any
	silent, active, suspended := spec{}, spec{"suspend": false}, spec{"suspend": true}
	for name, c := range map[string]struct {
		apiVersion string
		last, next spec
		options    Options
		want       bool
	}{
		"it says false as before":  {flux, active, active, Options{ServerSide: true}, true},
		"also on the client side":  {flux, active, active, Options{}, true},
		"it says nothing":          {flux, silent, silent, Options{ServerSide: true, Replace: true}, false},
		"but replaces the object":  {flux, silent, silent, Options{Replace: true}, true},
		"it begins to say false":   {flux, silent, active, Options{}, false},
		"it resumes":               {flux, suspended, active, Options{}, false},
		"it suspends":              {flux, suspended, suspended, Options{}, false},
		"a CronJob's field drifts": {"batch/v1", active, active, Options{}, false},
	} {
		manifest := func(s spec) *unstructured.Unstructured {
			return &unstructured.Unstructured{Object: map[string]any{"apiVersion": c.apiVersion, "kind": "Any", "spec": s}}
		}
		assert.Equal(t, c.want, mayResumeUnasked(manifest(c.last), manifest(c.next), c.options), name)
	}
}
