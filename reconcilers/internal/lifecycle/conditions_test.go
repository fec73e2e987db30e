package lifecycle

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

func TestConditionsFollowTheVerdict(t *testing.T) {
	status := &api.Status{}
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, step := range []struct {
		verdict    Verdict
		want       string
		transition bool
		lasted     time.Duration
	}{
		{Progressing("A", "one"), "Ready=False Reconciling=True", true, 0},
		{Progressing("A", "two"), "Ready=False Reconciling=True", false, time.Minute},
		{Progressing("B", "two"), "Ready=False Reconciling=True", true, 0},
		{Stalled("B", "two"), "Ready=False Stalled=True", true, 0},
		{newVerdict(unknown, reasonRetrying, "503"), "Ready=Unknown Reconciling=True", true, 0},
		{Ready("C", "fine"), "Ready=True", true, 0},
		{Ready("C", "fine"), "Ready=True", false, 0},
	} {
		now = now.Add(time.Minute)
		assert.Equal(t, step.transition, step.verdict.writeTo(status, 7, now), step.verdict)

		var got []string
		for _, c := range status.Conditions {
			got = append(got, c.Type+"="+string(c.Status))
			assert.Equal(t, step.verdict.message, c.Message)
		}
		assert.Equal(t, step.want, strings.Join(got, " "))
		_, lasted := notReadyFor(status, now)
		assert.Equal(t, step.lasted, lasted, step.verdict)
		assert.EqualValues(t, 7, status.ObservedGeneration)
	}
}

func TestLongMessagesAreCutBetweenCharacters(t *testing.T) {
	status := &api.Status{}
	Stalled("Failed", "%s", strings.Repeat("€", maxMessage)).writeTo(status, 1, time.Now())

	message := status.Conditions[0].Message
	assert.LessOrEqual(t, len(message), maxMessage)
	assert.True(t, utf8.ValidString(message))
}

func TestPollsSlowDown(t *testing.T) {
	for _, tc := range []struct {
		state        state
		lasted, want time.Duration
	}{
		{progressing, -time.Hour, time.Second},
		{progressing, 0, time.Second},
		{progressing, 20 * time.Second, 5 * time.Second},
		{progressing, time.Hour, 30 * time.Second},
		{stalled, 0, 10 * time.Second},
		{stalled, time.Hour, time.Minute},
		{ready, 0, time.Minute},
	} {
		assert.Equal(t, tc.want, nextPoll(tc.state, tc.lasted), "%+v", tc)
	}
}
