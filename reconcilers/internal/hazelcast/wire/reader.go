package wire

import "github.com/google/uuid"

// Reader takes apart an answer or a structure in it. What newer members add at
// the end is passed over. After a fault it returns zero values; see Err.
type Reader struct {
	fixed []byte
	*cursor
}

// cursor is the frames that are left, shared by the readers of one message.
type cursor struct {
	frames []frame
	err    error
}

// Err reports whether anything that was read was missing.
func (r *Reader) Err() error { return r.err }

func (r *Reader) take(size int) []byte {
	if len(r.fixed) < size {
		r.err = errMalformed
		return make([]byte, size)
	}
	taken := r.fixed[:size]
	r.fixed = r.fixed[size:]
	return taken
}

func (c *cursor) next() frame {
	if len(c.frames) == 0 {
		c.err = errMalformed
		return frame{flags: flagEnd}
	}
	f := c.frames[0]
	c.frames = c.frames[1:]
	return f
}

func (c *cursor) at(marker flags) bool { return len(c.frames) > 0 && c.frames[0].flags&marker != 0 }

// Byte reads a byte.
func (r *Reader) Byte() byte { return r.take(1)[0] }

// Bool reads a boolean.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Int32 reads an int.
func (r *Reader) Int32() int32 { return int32(order.Uint32(r.take(4))) }

// Int64 reads a long.
func (r *Reader) Int64() int64 { return int64(order.Uint64(r.take(8))) }

// UUID reads null as the zero UUID.
func (r *Reader) UUID() uuid.UUID {
	if isNull, id := r.Bool(), r.take(16); !isNull {
		return uuid.UUID(swapHalves([16]byte(id)))
	}
	return uuid.Nil
}

// Text reads null as the empty string.
func (r *Reader) Text() string { return string(r.next().content) }

// Texts reads a list of strings.
func (r *Reader) Texts() []string {
	var values []string
	r.List(func() { values = append(values, r.Text()) })
	return values
}

// List calls read for each item.
func (r *Reader) List(read func()) {
	if r.next().flags&flagBegin == 0 {
		r.err = errMalformed
	}
	for r.err == nil && !r.at(flagEnd) {
		read()
	}
	r.next()
}

// Struct reads a structure that has a field of a fixed size. It does not call
// read for null.
func (r *Reader) Struct(read func(*Reader)) {
	switch marker := r.next().flags; {
	case marker&flagNull != 0:
		return
	case marker&flagBegin == 0:
		r.err = errMalformed
		return
	}
	read(&Reader{fixed: r.next().content, cursor: r.cursor})
	for depth := 1; depth > 0 && r.err == nil; {
		if marker := r.next().flags; marker&flagEnd != 0 {
			depth--
		} else if marker&flagBegin != 0 {
			depth++
		}
	}
}
