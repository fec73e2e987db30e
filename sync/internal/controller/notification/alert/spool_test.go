package alert

import (
	"cmp"
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

func TestASecretHoldsTheNewestMessagesThatFit(t *testing.T) {
	var messages []*message
	for i := range 100 {
		var text strings.Builder
		for text.Len() < 20_000 {
			text.WriteString(rand.Text())
		}
		m := &message{Alert: strconv.Itoa(i)}
		m.Event.Message, messages = text.String(), append(messages, m)
	}
	packed := encodeMessages(messages)
	assert.LessOrEqual(t, len(packed), corev1.MaxSecretSize)
	kept, err := decodeMessages(packed)
	require.NoError(t, err)
	assert.Greater(t, len(kept), 50)
	assert.Equal(t, *messages[99], kept[len(kept)-1])
}

func TestASecretIsNotOverwrittenBeforeItIsReadAndItsOldMessagesAreDropped(t *testing.T) {
	to, now, failure := types.NamespacedName{Namespace: "shop", Name: "chat"}, time.Now(), errDown
	var dropped []string
	s := &spool{
		outbox: &outbox{
			tasks: kube.NewTasks(),
			post:  func(ctx context.Context, _ types.NamespacedName, _ *message) error { <-ctx.Done(); return ctx.Err() },
			warn: func(_ context.Context, _ types.NamespacedName, m *message, _ error) {
				dropped = append(dropped, m.Alert)
			},
		},
		destinations: func(context.Context) (secretOwners, error) { return secretOwners{to: nil}, nil },
		stored:       map[types.NamespacedName][]*message{},
	}
	t.Cleanup(func() { assert.NoError(t, s.outbox.tasks.Start(t.Context())) })
	secret := s.secretOf(to)
	secret.Data = map[string][]byte{spoolKey: encodeMessages([]*message{{Alert: "old", QueuedAt: now.Add(-time.Hour)}, {Alert: "left", QueuedAt: now.Add(-time.Minute)}})}
	api := fake.NewClientBuilder().WithObjects(secret).Build()
	s.writer, s.api = api, interceptor.NewClient(api, interceptor.Funcs{
		Get: func(ctx context.Context, api client.WithWatch, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			return cmp.Or(failure, api.Get(ctx, key, obj))
		},
	})
	stored := func() (alerts []string) {
		require.NoError(t, api.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
		messages, err := decodeMessages(secret.Data[spoolKey])
		require.NoError(t, err)
		for _, m := range messages {
			alerts = append(alerts, m.Alert)
		}
		return alerts
	}

	s.outbox.add(t.Context(), to, &message{Alert: "new", QueuedAt: now})
	require.ErrorIs(t, s.store(t.Context(), now), errDown)
	assert.Equal(t, []string{"old", "left"}, stored())

	failure = nil
	require.NoError(t, s.store(t.Context(), now))
	assert.Equal(t, []string{"left", "new"}, stored())
	assert.Equal(t, []string{"old"}, dropped)
}
