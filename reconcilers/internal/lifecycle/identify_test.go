package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

func TestIdentify(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	open := func(preexisting ...string) *api.Intent {
		return &api.Intent{Fingerprint: "same", Preexisting: preexisting, Deadline: metav1.NewTime(now.Add(time.Second))}
	}
	expired := &api.Intent{Fingerprint: "same", Deadline: metav1.NewTime(now)}
	twin := types.NamespacedName{Namespace: "shop", Name: "twin"}

	for name, tc := range map[string]struct {
		matching, others []string
		claims           []claim
		intent           *api.Intent
		adopt, foreign   string

		wantID, wantReason, wantMessage string
	}{
		"nothing matches": {others: []string{"x"}},
		"an unowned match is neither taken nor duplicated": {
			matching: []string{"a"}, wantReason: reasonAlreadyExists, wantMessage: "lockstep.gitops/foreign=a if none is",
		},
		"another object's resource is no obstacle": {matching: []string{"a"}, claims: []claim{{owner: twin, id: "a"}}},
		"nor are those declared foreign":           {matching: []string{"a", "b"}, foreign: "b, a"},
		"a twin's unanswered request goes first": {
			claims: []claim{{owner: twin, intent: open()}}, wantReason: reasonAwaitingTwin, wantMessage: "shop/twin",
		},
		"even before an adoption": {
			matching: []string{"a"}, adopt: "a", claims: []claim{{owner: twin, intent: open()}}, wantReason: reasonAwaitingTwin,
		},
		"a twin's answered request doesn't": {claims: []claim{{owner: twin, id: "a", intent: open()}}},
		"nor does a different request":      {claims: []claim{{owner: twin, intent: &api.Intent{Fingerprint: "other"}}}},

		"the one new match is the lost result": {matching: []string{"old", "new"}, intent: open("old"), wantID: "new"},
		"however late it is found":             {matching: []string{"new"}, intent: expired, wantID: "new"},
		"and however often it is listed":       {matching: []string{"new", "new"}, intent: open(), wantID: "new"},
		"a twin's resource that shows late is not": {
			matching: []string{"a"}, intent: open(), claims: []claim{{owner: twin, id: "a"}}, wantReason: reasonUnconfirmed,
		},
		"no result yet":             {intent: open(), wantReason: reasonUnconfirmed, wantMessage: "until 2030-01-01T12:00:01Z"},
		"no result by the deadline": {intent: expired},
		"two new matches": {
			matching: []string{"b", "a"}, intent: open(), wantReason: reasonAmbiguous, wantMessage: "any of a,b may be",
		},
		"stay ambiguous after the deadline": {matching: []string{"a", "b"}, intent: expired, wantReason: reasonAmbiguous},
		"until one is chosen":               {matching: []string{"a", "b"}, intent: open(), adopt: "b", wantID: "b"},
		"or the other is ruled out":         {matching: []string{"a", "b"}, intent: open(), foreign: "b", wantID: "a"},

		"adopting what differs from the spec": {others: []string{"x"}, adopt: "x", wantReason: reasonCannotAdopt},
		"adopting what has an owner": {
			matching: []string{"a"}, adopt: "a", claims: []claim{{owner: twin, id: "a"}},
			wantReason: reasonCannotAdopt, wantMessage: "belongs to shop/twin",
		},
		"an annotation that outlived its resource": {adopt: "gone"},
		"a mistyped id makes no duplicate":         {matching: []string{"a"}, adopt: "aa", wantReason: reasonAlreadyExists},
	} {
		t.Run(name, func(t *testing.T) {
			id, err := evidence{
				listing:     Listing{Fingerprint: "same", Matching: tc.matching, Others: tc.others},
				claims:      tc.claims,
				intent:      tc.intent,
				annotations: map[string]string{api.AdoptAnnotation: tc.adopt, api.ForeignAnnotation: tc.foreign},
				listedAt:    now,
			}.identify()

			verdict, err := verdictOf(Verdict{}, err)
			require.NoError(t, err)
			assert.Equal(t, tc.wantID, id)
			assert.Equal(t, tc.wantReason, verdict.reason)
			assert.Contains(t, verdict.message, tc.wantMessage)
			assert.NotContains(t, verdict.message, "%!")
		})
	}
}
