package report

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientrecord "k8s.io/client-go/tools/record"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

var (
	errForGood   = &forge.RefusedError{ForGood: true, Err: errors.New("422")}
	errForbidden = &forge.RefusedError{Err: errors.New("403")}
	errHidden    = &forge.RefusedError{Err: forge.ErrNotFound}
	errOutage    = errors.New("502")
)

// scriptedForge answers each post to a commit with that commit's error.
type scriptedForge struct {
	answers map[string]error
	posts   string
}

func (*scriptedForge) Fit(status forge.Status) forge.Status { return status }

func (*scriptedForge) Statuses(context.Context, string) (map[string]forge.Status, error) {
	return map[string]forge.Status{}, nil
}

func (f *scriptedForge) Post(_ context.Context, commit string, _ forge.Status) error {
	f.posts += commit
	return f.answers[commit]
}

// passWithGreen has a green commit that is yet to be posted for each letter, newest first.
func passWithGreen(commits string) (*pass, *clientrecord.FakeRecorder) {
	report, events := &v1alpha1.Report{}, clientrecord.NewFakeRecorder(10)
	for _, commit := range commits {
		verdict := v1alpha1.Verdict{Commit: string(commit), State: v1alpha1.Success, Posted: v1alpha1.Pending}
		report.Status.Commits = append(report.Status.Commits, v1alpha1.CommitVerdict{Verdict: verdict})
	}
	return &pass{reconciler: &reconciler{Options: Options{Events: events}}, reportState: &reportState{}, report: report, status: &report.Status}, events
}

func TestARefusedCommitHoldsUpNoOther(t *testing.T) {
	for name, test := range map[string]struct {
		answers         map[string]error
		posted, givenUp string
	}{
		"an older one, for good":       {map[string]error{"b": errForGood}, "ac", "b"},
		"another token's status":       {map[string]error{"b": errForbidden}, "ac", "b"},
		"the newest is never given up": {map[string]error{"a": errForGood}, "bc", ""},
		"a token without rights":       {map[string]error{"a": errForbidden, "b": errForbidden, "c": errForbidden}, "", ""},
		"an outage":                    {map[string]error{"b": errOutage}, "a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p, events := passWithGreen("abc")
			err := errors.Join(p.postAll(t.Context(), &scriptedForge{answers: test.answers}, forge.Status{}), p.awaitRefusals())
			var posted, givenUp string
			for _, v := range p.status.Commits {
				if v.Posted == v.State {
					posted += v.Commit
				} else if !isDue(v) {
					givenUp += v.Commit
					assert.Contains(t, postedMessage(p.status), "refused those of "+v.Commit)
				}
			}
			assert.Equal(t, []string{test.posted, test.givenUp}, []string{posted, givenUp})
			assert.Len(t, events.Events, len(givenUp))
			assert.Equal(t, len(posted+givenUp) < 3, err != nil, "the Report fails while a verdict is owed")
		})
	}
}

func TestAnOlderVerdictOutlastsATokenThatHasLostTheRepository(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, _ := passWithGreen("ab")
		p.status.Commits[0].Posted = v1alpha1.Success
		f := &scriptedForge{answers: map[string]error{"b": errHidden}}
		for range 3600 {
			require.NoError(t, p.postAll(t.Context(), f, forge.Status{}))
			require.ErrorIs(t, p.awaitRefusals(), forge.ErrNotFound)
			<-time.After(time.Second)
		}
		assert.Less(t, len(f.posts), 20, "an hour's tries")

		f.answers, f.posts, p.status.Commits[0].Posted = nil, "", ""
		require.NoError(t, errors.Join(p.postAll(t.Context(), f, forge.Status{}), p.awaitRefusals()))
		assert.Equal(t, "ab", f.posts, "a post that is accepted ends the wait")
	})
}
