package wire

import (
	"maps"
	"slices"

	"github.com/google/uuid"
)

// Writer collects the parameters of a request or the fields of a structure.
// Give them in the order of the protocol's definition; it sorts those of a fixed
// size from the others.
type Writer struct {
	fixed  []byte
	frames []frame
}

// Byte writes a byte.
func (w *Writer) Byte(value byte) { w.fixed = append(w.fixed, value) }

// Bool writes a boolean.
func (w *Writer) Bool(value bool) {
	if value {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Int32 writes an int.
func (w *Writer) Int32(value int32) { w.fixed = order.AppendUint32(w.fixed, uint32(value)) }

// Int64 writes a long.
func (w *Writer) Int64(value int64) { w.fixed = order.AppendUint64(w.fixed, uint64(value)) }

// UUID writes the zero UUID as null.
func (w *Writer) UUID(id uuid.UUID) {
	w.Bool(id == uuid.Nil)
	w.fixed = append(w.fixed, swapHalves(id)...)
}

// swapHalves converts between a UUID's bytes and two little-endian longs.
func swapHalves(id [16]byte) []byte {
	slices.Reverse(id[:8])
	slices.Reverse(id[8:])
	return id[:]
}

// Bytes writes an array of bytes.
func (w *Writer) Bytes(value []byte) { w.frames = append(w.frames, frame{content: value}) }

// Text writes a string.
func (w *Writer) Text(value string) { w.Bytes([]byte(value)) }

// OptionalText writes the empty string as null.
func (w *Writer) OptionalText(value string) {
	if value == "" {
		w.Null()
	} else {
		w.Text(value)
	}
}

// Null stands for any absent value that has no fixed size.
func (w *Writer) Null() { w.frames = append(w.frames, frame{flags: flagNull}) }

// Struct writes a structure.
func (w *Writer) Struct(write func(*Writer)) {
	var fields Writer
	write(&fields)
	w.List(func() {
		if len(fields.fixed) > 0 {
			w.frames = append(w.frames, frame{content: fields.fixed})
		}
		w.frames = append(w.frames, fields.frames...)
	})
}

// List makes a list of the items that write gives to w.
func (w *Writer) List(write func()) {
	w.frames = append(w.frames, frame{flags: flagBegin})
	write()
	w.frames = append(w.frames, frame{flags: flagEnd})
}

// Texts writes a list of strings.
func (w *Writer) Texts(values []string) {
	w.List(func() {
		for _, value := range values {
			w.Text(value)
		}
	})
}

// TextMap writes a map of strings.
func (w *Writer) TextMap(values map[string]string) {
	w.List(func() {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			w.Text(key)
			w.Text(values[key])
		}
	})
}
