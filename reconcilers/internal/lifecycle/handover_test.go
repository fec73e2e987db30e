package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

var twin = types.NamespacedName{Namespace: "shop", Name: "twin"}

type annotations = map[string]string

var (
	keeping = annotations{api.KeepAnnotation: "true"}
	alike   = Likeness{Equal: true}
)

// reasonOf returns the reason that an error gives the conditions, if there is one.
func reasonOf(t *testing.T, err error) string {
	t.Helper()
	verdict, err := verdictOf(Verdict{}, err)
	assert.NoError(t, err)
	assert.NotContains(t, verdict.message+verdict.outline, "%!")
	return verdict.reason
}

func TestASuccessorTakesOnlyWhatIsLetGo(t *testing.T) {
	unsure := Likeness{Equal: true, Unverified: "password"}
	leaving := claim{id: "a", deleting: true, likeness: alike}
	for name, tc := range map[string]struct {
		claims             []claim
		annotations        annotations
		matching           []string
		wantID, wantReason string
	}{
		"the owner stays":                     {claims: []claim{{id: "a", likeness: alike}}, wantReason: reasonAwaitingHandover},
		"the owner goes":                      {claims: []claim{leaving}, matching: []string{"a"}, wantID: "a"},
		"and its resource isn't shown":        {claims: []claim{leaving}, wantID: "a"},
		"only its resource is as the spec is": {claims: []claim{{id: "a", deleting: true}}, matching: []string{"a"}, wantID: "a"},
		"it has something else":               {claims: []claim{{id: "a", deleting: true}}},
		"a second resource is asked for":      {claims: []claim{leaving}, matching: []string{"a"}, annotations: annotations{api.ForeignAnnotation: "a"}},
		"another one is asked for": {
			claims: []claim{leaving}, matching: []string{"a", "b"}, annotations: annotations{api.AdoptAnnotation: "b"}, wantID: "b",
		},
		"another successor was first": {claims: []claim{leaving, {id: "a", likeness: alike}}, wantReason: reasonAwaitingHandover},
		"one of two owners goes":      {claims: []claim{{id: "b", likeness: alike}, leaving}, wantID: "a"},
		"the deletion is under way": {
			claims: []claim{{id: "a", deleting: true, likeness: alike, Tracking: api.Tracking{DeletionRequested: true}}}, wantReason: reasonAwaitingTwin,
		},
		"what is kept passes to none that would delete it": {
			claims: []claim{{id: "a", deleting: true, likeness: alike, annotations: keeping}}, wantReason: reasonAwaitingHandover,
		},
		"but to one that keeps it":  {claims: []claim{{id: "a", deleting: true, likeness: alike, annotations: keeping}}, annotations: keeping, wantID: "a"},
		"a hidden field may differ": {claims: []claim{{id: "a", deleting: true, likeness: unsure}}, wantReason: reasonHandoverUnconfirmed},
		"and a person doesn't mind": {
			claims: []claim{{id: "a", deleting: true, likeness: unsure}}, annotations: annotations{api.AdoptAnnotation: "a"}, wantID: "a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := evidence{listing: Listing{Matching: tc.matching}, self: claim{annotations: tc.annotations}, claims: tc.claims}.identify()
			assert.Equal(t, tc.wantID, found.id)
			assert.Equal(t, tc.wantReason, reasonOf(t, err))
		})
	}
}

func TestAPredecessorDeletesOnlyWhatNobodyWants(t *testing.T) {
	for name, tc := range map[string]struct {
		own        annotations
		other      claim
		wantReason string
	}{
		"the other asks for something else":   {},
		"it asks for the same":                {other: claim{likeness: alike}, wantReason: reasonAwaitingSuccessor},
		"it names the id":                     {other: claim{annotations: annotations{api.AdoptAnnotation: "a"}}, wantReason: reasonAwaitingSuccessor},
		"it wants a new one":                  {other: claim{likeness: alike, annotations: annotations{api.ForeignAnnotation: "a"}}},
		"it has its own":                      {other: claim{likeness: alike, id: "b"}},
		"it has requested its own":            {other: claim{likeness: alike, intent: &api.Intent{}}},
		"it goes too":                         {other: claim{likeness: alike, deleting: true}},
		"it would not keep what is to stay":   {own: keeping, other: claim{likeness: alike}},
		"it has taken the id":                 {other: claim{id: "a"}, wantReason: reasonHandedOver},
		"it has taken the id, and goes":       {other: claim{id: "a", deleting: true}},
		"it goes, and leaves the id in place": {other: claim{id: "a", deleting: true, annotations: keeping}, wantReason: reasonHandedOver},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := awaitSuccessor(claim{id: "a", deleting: true, annotations: tc.own}, []claim{tc.other})
			assert.Equal(t, tc.wantReason, reasonOf(t, err))
		})
	}
}
