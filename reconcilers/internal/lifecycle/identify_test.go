package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

func TestIdentify(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	open := func(preexisting ...string) *api.Intent {
		return &api.Intent{Fingerprint: "same", Preexisting: preexisting, Deadline: metav1.NewTime(now.Add(time.Second))}
	}
	expired := &api.Intent{Fingerprint: "same", Deadline: metav1.NewTime(now)}
	overdue := &api.Intent{Fingerprint: "same", Deadline: expired.Deadline, Overdue: true}

	for name, tc := range map[string]struct {
		matching, others []string
		claims           []claim
		intent           *api.Intent
		adopt, foreign   string
		recreate         string

		wantID, wantReason, wantMessage string
	}{
		"nothing matches": {others: []string{"x"}},
		"an unowned match is neither taken nor duplicated": {
			matching: []string{"a"}, wantReason: reasonAlreadyExists, wantMessage: "lockstep.gitops/foreign=a if none is",
		},
		"nor is another object's":                {matching: []string{"a"}, claims: []claim{{owner: twin, id: "a"}}, wantReason: reasonAwaitingHandover, wantMessage: "a from shop/twin"},
		"those declared foreign are no obstacle": {matching: []string{"a", "b"}, foreign: "b, a"},
		"a twin's unanswered request goes first": {
			claims: []claim{{owner: twin, intent: open()}}, wantReason: reasonAwaitingTwin, wantMessage: "shop/twin",
		},
		"even before an adoption": {
			matching: []string{"a"}, adopt: "a", claims: []claim{{owner: twin, intent: open()}}, wantReason: reasonAwaitingTwin,
		},
		"a twin's hidden resource is waited for": {claims: []claim{{owner: twin, id: "a", intent: open(), likeness: alike}}, wantReason: reasonAwaitingHandover},
		"a different request is not":             {claims: []claim{{owner: twin, intent: &api.Intent{Fingerprint: "other"}}}},

		"the one new match is the lost result": {matching: []string{"old", "new"}, intent: open("old"), wantID: "new"},
		"however late it is looked for":        {matching: []string{"new"}, intent: expired, wantID: "new"},
		"and however often it is listed":       {matching: []string{"new", "new"}, intent: open(), wantID: "new"},
		"a twin's resource that shows late is not": {
			matching: []string{"a"}, intent: open(), claims: []claim{{owner: twin, id: "a"}}, wantReason: reasonUnconfirmed,
		},
		"no result yet":                            {intent: open(), wantReason: reasonUnconfirmed, wantMessage: "until 2030-01-01T12:00:01Z"},
		"no result by the deadline":                {intent: expired, wantReason: reasonOutcomeUnknown, wantMessage: "recreate=2030-01-01T12:00:00Z"},
		"a person asks again":                      {intent: expired, recreate: "2030-01-01T12:00:00Z"},
		"but not for a later request":              {intent: expired, recreate: "2030-01-01T11:00:00Z", wantReason: reasonOutcomeUnknown},
		"nor in spite of a result":                 {matching: []string{"new"}, intent: expired, recreate: "2030-01-01T12:00:00Z", wantID: "new"},
		"a match that appears after the stall":     {matching: []string{"new"}, intent: overdue, wantReason: reasonAmbiguous},
		"a match with the settings that were sent": {matching: []string{"new"}, intent: &api.Intent{Settings: "sent"}, wantID: "new"},
		"a match with others":                      {matching: []string{"a"}, intent: &api.Intent{Settings: "sent"}, wantReason: reasonAmbiguous},
		"a match that a twin has abandoned": {
			matching: []string{"a"}, intent: open(), claims: []claim{{Tracking: api.Tracking{AbandonedIDs: []string{"a"}}}}, wantReason: reasonUnconfirmed,
		},
		"two new matches": {
			matching: []string{"b", "a"}, intent: open(), wantReason: reasonAmbiguous, wantMessage: "any of a,b may be",
		},
		"stay ambiguous after the deadline": {matching: []string{"a", "b"}, intent: expired, wantReason: reasonAmbiguous},
		"until one is chosen":               {matching: []string{"a", "b"}, intent: open(), adopt: "b", wantID: "b"},
		"or the other is ruled out":         {matching: []string{"a", "b"}, intent: open(), foreign: "b", wantID: "a"},

		"adopting what differs from the spec": {others: []string{"x"}, adopt: "x", wantReason: reasonCannotAdopt},
		"adopting what has an owner": {
			matching: []string{"a"}, adopt: "a", claims: []claim{{owner: twin, id: "a"}}, intent: open(),
			wantReason: reasonCannotAdopt, wantMessage: "belongs to shop/twin",
		},
		"an annotation that outlived its resource": {adopt: "gone"},
		"a mistyped id makes no duplicate":         {matching: []string{"a"}, adopt: "aa", wantReason: reasonAlreadyExists},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := evidence{
				listing: Listing{Fingerprint: "same", Matching: tc.matching, Others: tc.others, SettingsOf: map[string]string{"new": "sent"}},
				claims:  tc.claims,
				self: claim{intent: tc.intent, annotations: annotations{
					api.AdoptAnnotation: tc.adopt, api.ForeignAnnotation: tc.foreign, api.RecreateAnnotation: tc.recreate,
				}},
				listedAt: now,
			}.identify()

			verdict, err := verdictOf(Verdict{}, err)
			require.NoError(t, err)
			assert.Equal(t, tc.wantID, found.id)
			assert.Equal(t, tc.wantReason, verdict.reason)
			assert.Contains(t, verdict.message, tc.wantMessage)
			assert.NotContains(t, verdict.message, "%!")
		})
	}
}

func TestOnlyWhatAnEarlierRequestMayHaveMadeIsADuplicate(t *testing.T) {
	unanswered := api.Tracking{Unanswered: &api.Intent{Preexisting: []string{"old"}}}
	for name, tc := range map[string]struct {
		tracking api.Tracking
		match    string
		other    claim
		want     bool
	}{
		"an abandoned id":                    {tracking: api.Tracking{AbandonedIDs: []string{"b"}}, match: "b", want: true},
		"another one":                        {tracking: api.Tracking{AbandonedIDs: []string{"b"}}, match: "c"},
		"any new match after a lost answer":  {tracking: unanswered, match: "b", want: true},
		"an old one":                         {tracking: unanswered, match: "old"},
		"one declared foreign":               {tracking: unanswered, match: "theirs"},
		"a twin's":                           {tracking: unanswered, match: "b", other: claim{id: "b"}},
		"one that a twin may be looking for": {tracking: unanswered, match: "b", other: claim{intent: &api.Intent{}}},
	} {
		self := claim{id: "a", Tracking: tc.tracking, annotations: annotations{api.ForeignAnnotation: "theirs"}}
		err := evidence{listing: Listing{Matching: []string{"a", tc.match}}, self: self, claims: []claim{tc.other}}.checkDuplicates()
		assert.Equal(t, tc.want, reasonOf(t, err) == reasonDuplicate, name)
	}
}
