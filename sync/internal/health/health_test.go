package health_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

const (
	job    = "apiVersion: batch/v1\nkind: Job\n"
	widget = "apiVersion: example.com/v1\nkind: Widget\n"
)

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	var obj unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &obj.Object))
	return &obj
}

func TestOf(t *testing.T) {
	cases := map[string]struct {
		manifest string
		state    health.State
		message  string
	}{
		"no status":      {widget, health.Healthy, ""},
		"ready":          {widget + `status: {conditions: [{type: Ready, status: "True", message: since noon}]}`, health.Healthy, ""},
		"not ready":      {widget + `status: {conditions: [{type: Ready, status: "False", message: warming up}]}`, health.Progressing, "warming up"},
		"stalled":        {widget + `status: {conditions: [{type: Stalled, status: "True", message: no licence}]}`, health.Failed, "no licence"},
		"old generation": {widget + "metadata: {generation: 2}\nstatus: {observedGeneration: 1}", health.Progressing, "generation"},
		"terminating":    {widget + `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, health.Progressing, "deletion"},
		"odd status":     {widget + "status: {conditions: fine}", health.Progressing, "unreadable status"},
		"running Job":    {job + `status: {startTime: "2026-01-01T00:00:00Z", active: 1}`, health.Progressing, "not completed"},
		"suspended Job":  {job + "spec: {suspend: true}", health.Healthy, ""},
		"failed Job":     {job + `status: {conditions: [{type: Failed, status: "True", message: out of tries}]}`, health.Failed, "out of tries"},
		"expiring Job": {
			job + "metadata: {deletionTimestamp: \"2026-01-01T00:00:00Z\"}\n" + `status: {conditions: [{type: Complete, status: "True"}]}`,
			health.Healthy, "",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			verdict := health.Of(parse(t, c.manifest))
			assert.Equal(t, c.state, verdict.State)
			assert.Contains(t, verdict.Message, c.message)
			assert.Equal(t, c.state == health.Healthy, verdict.Message == "")
		})
	}
}

func TestOnlyARunnableJobWithATTLExpires(t *testing.T) {
	assert.True(t, health.Expires(parse(t, job+"spec: {ttlSecondsAfterFinished: 0}")))
	assert.False(t, health.Expires(parse(t, job+"spec: {ttlSecondsAfterFinished: 0, suspend: true}")))
	assert.False(t, health.Expires(parse(t, job)))
	assert.False(t, health.Expires(parse(t, widget+"spec: {ttlSecondsAfterFinished: 0}")))
}
