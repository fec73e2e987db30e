package engine

import (
	"cmp"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

func TestHowAnAppOfAnotherSourceCountsForItsWriter(t *testing.T) {
	failed := app.State{Phase: app.Failed, Fingerprint: "now", Reason: "BuildFailed", Message: "the tenant's words"}
	blocked := app.State{Phase: app.Progressing, Wait: app.ForDependencies, Fingerprint: "now"}
	source := cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind), Namespace: "a", Name: "b"}
	const notYet, fails = "not yet healthy with this change", "fails with this change (BuildFailed)"
	for name, c := range map[string]struct {
		affected
		state   health.State
		message string
	}{
		"healthy with the change":           {affected{State: app.State{Phase: app.Healthy}, hasChange: true}, health.Healthy, ""},
		"healthy without it":                {affected{State: app.State{Phase: app.Healthy}}, health.Progressing, notYet},
		"failing without it":                {affected{State: failed}, health.Progressing, notYet},
		"failing with it":                   {affected{State: failed, hasChange: true, isBeyondHope: true}, health.Failed, fails},
		"failing, while its source fetches": {affected{State: failed, hasChange: true}, health.Progressing, notYet},
		"without its source":                {affected{State: app.State{Phase: app.Healthy}, source: source, hasChange: true, hasLostSource: true}, health.Failed, "it still uses GitRepository/a/b, which is deleted"},
		"going with its source":             {affected{State: failed, hasChange: true, hasLostSource: true, isExcused: true}, health.Healthy, ""},
		"about to get another source":       {affected{State: failed, hasLostSource: true}, health.Progressing, notYet},
		"failing just as before":            {affected{State: failed, hasChange: true, before: versionOf("now")}, health.Healthy, ""},
		"failing with another render":       {affected{State: failed, hasChange: true, isBeyondHope: true, before: versionOf("then")}, health.Failed, fails},
		"blocked just as before":            {affected{State: blocked, hasChange: true, before: versionOf("now")}, health.Healthy, ""},
		"about to be deleted":               {affected{State: failed, hasChange: true, isExcused: true}, health.Healthy, ""},
		"a child that may be mended":        {affected{State: failed, hasChange: true, isChild: true}, health.Progressing, "the tenant's words"},
		"a child that will not be":          {affected{State: failed, hasChange: true, isChild: true, isBeyondHope: true}, health.Failed, "the tenant's words"},
		"suspended, with nothing to get":    {affected{State: app.State{Phase: app.Suspended}, hasChange: true}, health.Healthy, ""},
		"suspended":                         {affected{State: app.State{Phase: app.Suspended}}, health.Progressing, "it is suspended, and gets this change when it is resumed"},
	} {
		c.before = cmp.Or(c.before, mustBeHealthy)
		assert.Equal(t, health.Verdict{State: c.state, Message: c.message}, c.health(), name)
	}
}

func TestARenderThatHasChangedASuspendedObjectOutlastsTheNextFew(t *testing.T) {
	renders := withRender(withRender("", "first"), "second")
	assert.True(t, hasRender(renders, "first") && hasRender(renders, "second"))
	assert.False(t, hasRender(renders, "third"))
	assert.Equal(t, renders, withRender(renders, "first"))
	assert.False(t, hasRender(withRender(withRender(withRender(renders, "a"), "b"), "c"), "first"))
}
