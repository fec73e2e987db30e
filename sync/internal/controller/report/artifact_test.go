package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Each pass here has forgotten the artifacts before, as after a restart, so none is rendered.
func TestAnArtifactsOriginIsJudged(t *testing.T) {
	const (
		pending, green, red = "pending: " + pendingDescription, "success: Live and healthy: web", "failure: web: crashes"
		unchanged, unnamed  = "success: Nothing changed in this cluster", "sha256:0123456789"
	)
	type pull struct {
		commit, revision string
		web              *app.App
	}
	healthy := func(commit, revision, digest string) pull {
		return pull{commit, revision, healthyAt("web", revision, digest)}
	}
	starting := func(commit, revision, digest string) pull {
		return pull{commit, revision, startingAt("web", revision, digest)}
	}
	failing := func(commit, revision, digest string) pull {
		return pull{commit, revision, failingAt("web", revision, digest)}
	}
	// unseen is a new artifact, while the app is as at another.
	unseen := func(commit, revision string, last pull) pull { return pull{commit, revision, last.web} }
	first, good, bad := healthy("first", "r0", "0"), healthy("a", "r1", "1"), failing("a", "r1", "1")
	cases := map[string]struct {
		pulls []pull
		// want has the verdicts on the commits a and b.
		want []string
	}{
		"it changes nothing":                {[]pull{healthy("a", "r1", "0")}, []string{unchanged}},
		"a failure is fixed":                {[]pull{bad, healthy("b", "r2", "2")}, []string{red, green}},
		"a rollout is replaced":             {[]pull{starting("a", "r1", "1"), healthy("b", "r2", "2")}, []string{"superseded: Superseded by b before it was seen healthy", green}},
		"no app had its turn":               {[]pull{unseen("a", "r1", first), healthy("b", "r2", "0")}, []string{"superseded: Superseded by b before it was seen healthy", green}},
		"a suspended app may be changed":    {[]pull{{"a", "r1", healthyAt("web", "r0", "0", apptest.Suspended)}}, []string{"pending: Waiting for web: it is suspended"}},
		"a second build has yet to be seen": {[]pull{good, unseen("a", "r2", good)}, []string{pending}},
		"it is the same":                    {[]pull{good, healthy("a", "r2", "1")}, []string{green}},
		"it rolls out":                      {[]pull{good, starting("a", "r2", "2")}, []string{pending}},
		"it fails":                          {[]pull{good, failing("a", "r2", "2")}, []string{red}},
		"it may be a fix":                   {[]pull{bad, unseen("a", "r2", bad)}, []string{pending}},
		"it is none":                        {[]pull{bad, failing("a", "r2", "1")}, []string{red}},
		"it is one":                         {[]pull{bad, healthy("a", "r2", "2")}, []string{green}},
		"the tag moves back":                {[]pull{good, failing("b", "r2", "2"), starting("a", "r1", "1")}, []string{pending, red}},
		"that mends the app":                {[]pull{good, failing("b", "r2", "2"), good}, []string{green, red}},
		"that ends a rollout":               {[]pull{good, starting("b", "r2", "2"), good}, []string{green, "superseded: Superseded by a before it was seen healthy"}},
		"that breaks the app again":         {[]pull{bad, healthy("b", "r2", "2"), bad}, []string{red, green}},
		"one without an origin replaces it": {[]pull{starting("a", "r1", "1"), healthy(unnamed, "r2", "2")}, []string{"superseded: Superseded by sha256:0123456 before it was seen healthy"}},
		"one breaks the app later":          {[]pull{good, failing(unnamed, "r2", "2")}, []string{green}},
		"it is pushed again with an origin": {[]pull{failing(unnamed, "r1", "1"), failing("a", "r2", "1")}, []string{red}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			j := judge{culprits: map[string]string{}}
			p := &pass{stored: &v1alpha1.ReportStatus{}, status: &j.status, reportState: &reportState{culprits: j.culprits}}
			for _, pull := range append([]pull{first}, c.pulls...) {
				s := survey{
					Options: Options{Shard: kube.Shard{Selector: labels.Nothing()}}, namespace: apptest.Namespace, commit: pull.commit,
					sources: []followedSource{{Source: apptest.Source("repo"), revision: pull.revision}}, now: noon,
				}.of([]*app.App{pull.web})
				p.artifacts = nil
				p.followArtifact(t.Context(), s, snapshot.Snapshot{Revision: pull.revision})
				p.assessCurrent(t.Context(), s, noon)
			}
			for i, want := range c.want {
				assert.Equal(t, want, j.of("ab"[i:i+1]), "ab"[i:i+1])
			}
		})
	}
	assert.False(t, isDue(v1alpha1.CommitVerdict{Verdict: v1alpha1.Verdict{Commit: unnamed, State: v1alpha1.Success}}))
}

func TestOnlyTheLastArtifactsAreKept(t *testing.T) {
	var recent recentArtifacts
	for _, revision := range []string{"a", "b", "c", "c", "b"} {
		recent = recent.with(snapshot.Snapshot{Revision: revision})
	}
	assert.Len(t, recent, keptArtifacts)
	assert.Equal(t, []snapshot.Snapshot{{Revision: "c"}, {Revision: "b"}}, recent.leadingTo("b"))
	assert.Equal(t, []snapshot.Snapshot{{Revision: "b"}, {Revision: "c"}}, recent.leadingTo("c"))
	assert.Nil(t, recent.leadingTo("a"))
}

func TestWhatIsSaidOfAnOrigin(t *testing.T) {
	assert.Nil(t, checkOrigin("r", "main@sha1:"+strings.Repeat("a", 40)))
	assert.ErrorContains(t, checkOrigin("r", "").Err, "it has no annotation org.opencontainers.image.revision")
	assert.ErrorContains(t, checkOrigin("r", "v1").Err, `is "v1"`)

	refusal := errors.New("not found")
	assert.EqualError(t, withOrigin(refusal, "https://ci:hunter2@git.example.com/team/shop?token=hunter2"),
		"not found; the Provider must be for the artifact's origin, which is git.example.com/team/shop")
	assert.Equal(t, refusal, withOrigin(refusal, ""))
}
