package wire

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// FuzzMessage checks that a message is read up to its end and no further, and that
// any frames give an exception or are refused.
func FuzzMessage(f *testing.F) {
	var w Writer
	w.List(func() {
		w.Struct(func(w *Writer) {
			w.Int32(CodeIllegalArgument)
			w.Text("class")
			w.Null()
			w.Texts([]string{"trace"})
		})
	})
	f.Add(append(encode(slices.Concat([]frame{{}}, w.frames)), "next"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		from := bytes.NewReader(data)
		frames, err := readMessage(from)
		if err != nil {
			return
		}
		require.Equal(t, data[:len(data)-from.Len()], encode(frames))

		r := &Reader{cursor: &cursor{frames: frames[1:]}}
		err = readError(r)
		_, isException := errors.AsType[*Error](err)
		require.True(t, isException && r.Err() == nil || errors.Is(err, errMalformed))
	})
}

// FuzzValues checks that what is written is read again, past fields that a reader does not know.
func FuzzValues(f *testing.F) {
	f.Add(int64(-1), "a,,é", []byte("0123456789abcdef"))
	f.Fuzz(func(t *testing.T, number int64, text string, seed []byte) {
		var id uuid.UUID
		copy(id[:], seed)
		texts := strings.Split(text, ",")
		var w Writer
		w.Struct(func(w *Writer) {
			w.Int64(number)
			w.Texts(texts)
			w.UUID(id)
			w.TextMap(map[string]string{text: "unknown"})
		})
		w.OptionalText(text)

		frames, err := readMessage(bytes.NewReader(encode(slices.Concat([]frame{{}}, w.frames))))
		require.NoError(t, err)
		r := &Reader{cursor: &cursor{frames: frames[1:]}}
		var got []any
		r.Struct(func(r *Reader) { got = []any{r.Int64(), r.Texts(), r.UUID()} })
		require.Equal(t, []any{number, texts, id, text}, append(got, r.Text()))
		require.NoError(t, r.Err())
	})
}
