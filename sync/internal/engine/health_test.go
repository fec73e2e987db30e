package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestJudge(t *testing.T) {
	object := func(name string, state health.State) apply.Object {
		return apply.Object{
			Ref:    cluster.Ref{GVK: schema.GroupVersionKind{Kind: "Job"}, Name: name},
			Health: health.Verdict{State: state, Message: "why"},
		}
	}
	good, slow, bad := object("good", health.Healthy), object("slow", health.Progressing), object("bad", health.Failed)
	unwatched := slow
	unwatched.Unwatched = true
	deadline := noon.Add(time.Minute)

	cases := map[string]struct {
		objects []apply.Object
		now     time.Time
		want    judgement
	}{
		"nothing":              {nil, noon, judgement{"True", "Health check passed", "", "", time.Time{}}},
		"healthy, though late": {[]apply.Object{good}, deadline, judgement{"True", "Health check passed", "", "", time.Time{}}},
		"in time":              {[]apply.Object{good, slow}, noon, judgement{"Unknown", "waiting for Job/slow: why", "", "", deadline}},
		"in time, unwatched":   {[]apply.Object{unwatched}, noon, judgement{"Unknown", "waiting for Job/slow: why", "", "", noon.Add(pollInterval)}},
		"late":                 {[]apply.Object{slow}, deadline, judgement{"False", "timeout after 1m0s waiting for Job/slow: why", "Job/slow: why", "Job/slow", time.Time{}}},
		"failed":               {[]apply.Object{slow, bad}, noon, judgement{"False", "Job/bad: why", "Job/bad: why", "Job/bad", time.Time{}}},
	}
	for name, c := range cases {
		assert.Equal(t, c.want, judge(c.objects, noon, time.Minute, c.now), name)
	}
	assert.Contains(t, judge(slices.Repeat([]apply.Object{bad}, kube.MaxEnumerated+3), noon, time.Minute, noon).message, "; and 3 more")
}
