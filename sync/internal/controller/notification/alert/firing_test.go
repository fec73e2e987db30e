package alert

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

func TestAFailureFiresEachMinuteUntilItIsOver(t *testing.T) {
	for end, last := range map[problemState][]string{problemOver: {"2m30s ended"}, problemUnknown: nil} {
		synctest.Test(t, func(t *testing.T) {
			var state atomic.Int32
			sent, start := make(chan string, 100), time.Now()
			f := newFiring(func(context.Context, problem) problemState { return problemState(state.Load()) }, func(_ context.Context, _ problem, e *notify.Event) {
				sent <- fmt.Sprint(time.Since(start), map[bool]string{false: " ended"}[e.EndedAt.IsZero()])
			})
			go f.run(t.Context())
			for range 2 {
				f.fire(t.Context(), problem{}, &notify.Event{IsReminder: true})
			}
			f.lookAgain(problem{}.object)
			<-time.After(150 * time.Second)
			state.Store(int32(end))
			f.lookAgain(problem{}.object)
			<-time.After(time.Hour)

			var got []string
			for len(sent) > 0 {
				got = append(got, <-sent)
			}
			assert.Equal(t, append([]string{"0s", "1m0s", "2m0s"}, last...), got)
		})
	}
}

func TestStateIn(t *testing.T) {
	for text, want := range map[string][2]problemState{ // Of a failure, and of a hold.
		`status: {conditions: [{type: Ready, status: "False"}]}`:                                   {problemLasts, problemOver},
		`status: {conditions: [{type: Ready, status: Unknown}]}`:                                   {problemLasts, problemOver},
		`status: {conditions: [{type: Ready, status: "True"}]}`:                                    {problemOver, problemOver},
		`status: {conditions: [{type: Ready, status: "True"}, {type: PruneHeld, status: "True"}]}`: {problemOver, problemLasts},
		`{spec: {suspend: true}, status: {conditions: [{type: Ready, status: "False"}]}}`:          {problemOver, problemOver},
		`status: {conditions: broken}`:                                                             {problemUnknown, problemUnknown},
		`spec: {}`:                                                                                 {problemUnknown, problemUnknown},
	} {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(text), &object.Object))
		assert.Equal(t, want, [2]problemState{stateIn(&object, false), stateIn(&object, true)}, text)
	}
}
