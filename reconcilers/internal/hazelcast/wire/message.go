// Package wire is the framing of Hazelcast's client protocol.
//
// A message is a list of frames. The first holds a header and all parameters of
// a fixed size; the others follow in order, with marker frames around lists and
// structures. Numbers are little-endian.
package wire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

type flags uint16

const (
	flagWhole flags = 1<<15 | 1<<14 // The first and the last fragment at once.
	flagFinal flags = 1 << 13
	flagBegin flags = 1 << 12
	flagEnd   flags = 1 << 11
	flagNull  flags = 1 << 10

	frameHeaderSize = 6
	// maxMessageSize bounds what a peer can make us allocate.
	maxMessageSize = 64 << 20
)

var (
	order = binary.LittleEndian

	errMalformed = errors.New("the answer is not in Hazelcast's client protocol")
)

type frame struct {
	flags   flags
	content []byte
}

func encode(frames []frame) []byte {
	var out []byte
	for i, f := range frames {
		if i == 0 {
			f.flags |= flagWhole
		}
		if i == len(frames)-1 {
			f.flags |= flagFinal
		}
		out = order.AppendUint32(out, uint32(frameHeaderSize+len(f.content)))
		out = order.AppendUint16(out, uint16(f.flags))
		out = append(out, f.content...)
	}
	return out
}

func readMessage(r io.Reader) ([]frame, error) {
	var frames []frame
	for budget := int64(maxMessageSize); ; {
		var header [frameHeaderSize]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, err
		}
		size, f := int64(order.Uint32(header[:])), frame{flags: flags(order.Uint16(header[4:]))}
		if budget -= size; size < frameHeaderSize || budget < 0 || len(frames) == 0 && f.flags&flagWhole != flagWhole {
			return nil, errMalformed
		}
		f.content = make([]byte, size-frameHeaderSize)
		if _, err := io.ReadFull(r, f.content); err != nil {
			return nil, err
		}
		if frames = append(frames, f); f.flags&flagFinal != 0 {
			return frames, nil
		}
	}
}

// The codes of the errors that callers tell apart.
const (
	CodeMemberNotActive      int32 = 19
	CodeIllegalArgument      int32 = 23
	CodeInvalidConfiguration int32 = 32
	CodeUnsupportedOperation int32 = 61
)

// Error is an exception that a member answered with.
type Error struct {
	Code    int32
	Class   string
	Message string

	rootCause *Error
}

// RootCause returns the innermost of the exceptions behind this one, or else this one.
func (e *Error) RootCause() *Error { return cmp.Or(e.rootCause, e) }

func (e *Error) Error() string { return fmt.Sprintf("%s: %s", e.Class, e.Message) }

// HasCode reports whether err is a member's answer with that code.
func HasCode(err error, code int32) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Code == code
}

// readError returns the outermost of the exceptions in an answer.
func readError(r *Reader) error {
	var chain []*Error
	r.List(func() {
		r.Struct(func(r *Reader) { chain = append(chain, &Error{Code: r.Int32(), Class: r.Text(), Message: r.Text()}) })
	})
	if r.Err() != nil || len(chain) == 0 {
		return errMalformed
	}
	if len(chain) > 1 {
		chain[0].rootCause = chain[len(chain)-1]
	}
	return chain[0]
}
