package alert

import (
	"crypto/rand"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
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
