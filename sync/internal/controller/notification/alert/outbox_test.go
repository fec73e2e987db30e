package alert

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

var errDown = errors.New("down")

func TestDeliver(t *testing.T) {
	for name, test := range map[string]struct {
		answers  []error
		tries    string
		warnings []string
	}{
		"accepted":    {nil, "[0s]", nil},
		"refused":     {[]error{chat.ErrRefused}, "[0s]", []string{"refused; the message is dropped"}},
		"down":        {[]error{errDown, errDown, errDown}, "[0s 500ms 1.5s 3.5s]", []string{"down; retrying"}},
		"Retry-After": {[]error{errDown, &chat.BusyError{Wait: time.Minute}}, "[0s 500ms 1m0.5s]", []string{"down; retrying"}},
		"too old": {
			[]error{errDown, &chat.BusyError{Wait: time.Hour}, errDown}, "[0s 500ms 15m0.5s]",
			[]string{"down; retrying", "down; the message is dropped"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var tries []time.Duration
				var warnings []string
				start := time.Now()
				post := func(context.Context, types.NamespacedName, *message) error {
					if tries = append(tries, time.Since(start)); len(tries) > len(test.answers) {
						return nil
					}
					return test.answers[len(tries)-1]
				}
				warn := func(_ context.Context, _ types.NamespacedName, _ *message, err error) {
					warnings = append(warnings, err.Error())
				}
				assert.True(t, (&outbox{post: post, warn: warn}).deliver(t.Context(), types.NamespacedName{}, &message{QueuedAt: start}))
				assert.Equal(t, test.tries, fmt.Sprint(tries))
				assert.Equal(t, test.warnings, warnings)
			})
		})
	}
}

func TestAHangingDestinationDelaysNoOtherAndEndsWithTheManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks, events := kube.NewTasks(), make(chan string, 3)
		hangs := types.NamespacedName{Name: "hangs"}
		box := &outbox{tasks: tasks, post: func(ctx context.Context, to types.NamespacedName, m *message) error {
			if to == hangs {
				<-ctx.Done()
			}
			events <- m.Alert
			return ctx.Err()
		}}
		box.add(t.Context(), hangs, &message{Alert: "ended"})
		for _, name := range []string{"first", "second"} {
			box.add(t.Context(), types.NamespacedName{Name: "works"}, &message{Alert: name})
		}
		assert.Equal(t, []string{"first", "second"}, []string{<-events, <-events})

		stopped, stop := context.WithCancel(t.Context())
		stop()
		require.NoError(t, tasks.Start(stopped))
		assert.Len(t, events, 1)
		assert.Equal(t, map[types.NamespacedName][]*message{hangs: {{Alert: "ended"}}}, box.waiting(time.Now()), "it is left for the spool")
	})
}
