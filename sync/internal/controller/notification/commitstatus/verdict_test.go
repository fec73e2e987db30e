package commitstatus

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

func TestVerdictOf(t *testing.T) {
	const attempted = "main@sha1:new"
	cases := map[string]struct {
		ready     metav1.Condition
		attempted string
		want      string
	}{
		"applied":         {metav1.Condition{Status: "True"}, attempted, "old success"},
		"failed":          {metav1.Condition{Status: "False", Reason: meta.BuildFailedReason}, attempted, "new failure"},
		"under way":       {metav1.Condition{Status: "Unknown"}, attempted, ""},
		"not its turn":    {metav1.Condition{Status: "False", Reason: meta.DependencyNotReadyReason}, attempted, ""},
		"no source":       {metav1.Condition{Status: "False", Reason: meta.ArtifactFailedReason}, "", ""},
		"of another spec": {metav1.Condition{Status: "True", ObservedGeneration: 1}, attempted, ""},
	}
	for name, c := range cases {
		c.ready.Type = meta.ReadyCondition
		v, ok := verdictOf(&app.App{Object: &metav1.PartialObjectMetadata{}, Status: app.Status{
			Conditions: []metav1.Condition{c.ready}, LastAppliedRevision: "refs/tags/v1@sha1:old", LastAttemptedRevision: c.attempted,
		}}, time.Time{})
		assert.Equal(t, c.want != "", ok, name)
		assert.Equal(t, c.want, strings.TrimSpace(v.commit+" "+string(v.state)), name)
	}
}

func TestDescriptionIsOneShortLine(t *testing.T) {
	v := verdict{state: forge.Failure, reason: meta.BuildFailedReason, message: "a.yaml:1:  bad\nb.yaml:2: worse"}
	assert.Equal(t, "build failed on prod: a.yaml:1: bad; b.yaml:2: worse", v.description("prod"))

	v.message = strings.Repeat("é", maxDescription)
	long := v.description("")
	assert.LessOrEqual(t, len(long), maxDescription)
	assert.True(t, utf8.ValidString(long))
}
