package source

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestReadForeignStatus(t *testing.T) {
	const git, repository = sourcev1.GitRepositoryKind, sourcev1.HelmRepositoryKind
	type want struct {
		generation int64
		builtFrom  string
		fails      bool
	}
	for name, test := range map[string]struct {
		kind string
		// The spec is at generation 2. stored is that of the artifact, or zero.
		ready                     metav1.ConditionStatus
		readyAt, observed, stored int64
		byLockstep, suspended     bool
		want                      want
	}{
		"not looked at yet":               {kind: repository, observed: -1},
		"ready":                           {kind: repository, ready: "True", readyAt: 2, observed: 2, stored: 2, want: want{generation: 2}},
		"behind its spec":                 {kind: repository, ready: "True", readyAt: 1, observed: 1, stored: 1, want: want{generation: 1}},
		"ready before its artifact":       {kind: repository, ready: "True", readyAt: 2, observed: 1, stored: 2, want: want{generation: 1}},
		"a passing failure":               {kind: repository, ready: "False", readyAt: 2, observed: 2, stored: 2, want: want{generation: 2}},
		"a new spec fails":                {kind: repository, ready: "False", readyAt: 2, observed: 1, stored: 1, want: want{generation: 2, fails: true}},
		"a new spec stalls":               {kind: repository, ready: "False", readyAt: 2, observed: 2, stored: 1, want: want{generation: 2, fails: true}},
		"the spec before has failed":      {kind: repository, ready: "False", readyAt: 1, observed: 1},
		"suspended":                       {kind: git, ready: "True", readyAt: 1, observed: 1, stored: 1, suspended: true, want: want{generation: 2}},
		"Flux has built a commit":         {kind: git, ready: "True", readyAt: 2, observed: 2, stored: 2, want: want{2, "commit", false}},
		"Flux is building one":            {kind: git, ready: "Unknown", readyAt: 2, observed: 2, stored: 2},
		"Flux cannot build one":           {kind: git, ready: "False", readyAt: 2, observed: 2, stored: 2, want: want{2, "commit", true}},
		"another shard names few commits": {kind: git, ready: "True", readyAt: 2, observed: 2, stored: 2, byLockstep: true, want: want{generation: 2}},
	} {
		c := &sourcev1.HelmChart{}
		c.Generation, c.Spec.SourceRef.Kind, c.Spec.Suspend = 2, test.kind, test.suspended
		c.Status.ObservedGeneration, c.Status.ObservedSourceArtifactRevision = test.observed, "commit"
		c.Status.Conditions = []metav1.Condition{{Type: meta.ReadyCondition, Status: test.ready, ObservedGeneration: test.readyAt}}
		if test.stored > 0 {
			c.Status.Artifact = &meta.Artifact{}
			c.Status.Conditions = append(c.Status.Conditions, metav1.Condition{Type: sourcev1.ArtifactInStorageCondition, Status: "True", ObservedGeneration: test.stored})
		}
		if test.byLockstep {
			c.Status.Artifact.Metadata = map[string]string{inputsKey: "hash"}
		}
		got := readForeignStatus(c, helmCharts{}.View(c))
		assert.Equal(t, test.want, want{got.generation, got.builtFrom, got.failure != nil}, name)
	}
}
