package wire

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Real members check the encoding, in the integration tests. These are the
// answers that no sound member gives.

// answering returns a connection whose peer reads one request and sends these bytes.
func answering(t *testing.T, answer []byte) *Conn {
	t.Helper()
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if _, err := io.ReadFull(far, make([]byte, len(preamble))); err == nil {
			_, _ = readMessage(far)
			_, _ = far.Write(answer)
		}
	}()
	conn := NewConn(near)
	t.Cleanup(conn.Close)
	return conn
}

func answerOf(answerType int32, call int64, write func(*Writer)) []byte {
	var w Writer
	w.Int32(answerType)
	w.Int64(call)
	w.Byte(0)
	write(&w)
	return encode(append([]frame{{content: w.fixed}}, w.frames...))
}

func TestWhatIsNoAnswerClosesTheConnection(t *testing.T) {
	sound := answerOf(11, 1, func(w *Writer) { w.Text("text") })
	for name, answer := range map[string][]byte{
		"HTTP":              []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
		"cut short":         sound[:len(sound)-2],
		"a huge frame":      {0xff, 0xff, 0xff, 0x7f, 0x00, 0xc0},
		"to another call":   answerOf(11, 2, func(*Writer) {}),
		"of another type":   answerOf(21, 1, func(*Writer) {}),
		"an error, unnamed": answerOf(errorType, 1, func(*Writer) {}),
	} {
		conn := answering(t, answer)
		_, err := conn.Call(t.Context(), 10, &Writer{})
		require.Error(t, err, name)
		require.NotErrorIs(t, err, ErrNotSent, name)
		_, err = conn.Call(t.Context(), 10, &Writer{})
		assert.ErrorIs(t, err, ErrNotSent, name)
	}
}

func TestNewerMembersMayAddFields(t *testing.T) {
	id := uuid.New()
	r, err := answering(t, answerOf(11, 1, func(w *Writer) {
		w.UUID(id)
		w.Struct(func(w *Writer) {
			w.Int32(7)
			w.Int64(8)
			w.Texts([]string{"new"})
		})
		w.Text("after")
	})).Call(t.Context(), 10, &Writer{})
	require.NoError(t, err)

	assert.Equal(t, id, r.UUID())
	r.Struct(func(r *Reader) { assert.EqualValues(t, 7, r.Int32()) })
	assert.Equal(t, "after", r.Text())
	require.NoError(t, r.Err())
	r.Texts()
	assert.Error(t, r.Err(), "reading past the end")
}

func TestACallEndsWithItsContext(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = far.Read(make([]byte, 1))
		cancel()
	}()
	_, err := NewConn(near).Call(ctx, 10, &Writer{})
	assert.ErrorContains(t, err, "did not answer in time")
}

func TestAwaitTellsAHangUpFromSilence(t *testing.T) {
	pong := func(call int64) []byte { return answerOf(pingType+1, call, func(*Writer) {}) }
	for name, c := range map[string]struct {
		// answers are to the pings. After the last, the member hangs up.
		answers        [][]byte
		fails, hangsUp bool
	}{
		"answered late": {answers: [][]byte{pong(2), pong(3), answerOf(11, 1, func(*Writer) {})}},
		"hung up":       {answers: [][]byte{pong(2)}, fails: true, hangsUp: true},
		"silent":        {answers: [][]byte{pong(2), nil, nil}, fails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer near.Close()
			go func() {
				defer far.Close()
				_, _ = io.ReadFull(far, make([]byte, len(preamble)))
				_, _ = readMessage(far)
				for _, answer := range c.answers {
					if _, err := readMessage(far); err == nil && answer != nil {
						_, _ = far.Write(answer)
					}
				}
			}()
			err := NewConn(near).Await(t.Context(), 10, &Writer{}, time.Second)
			assert.Equal(t, []bool{c.fails, c.hangsUp}, []bool{err != nil, IsHangUp(err)}, "%s: %v", name, err)
		})
	}
}
