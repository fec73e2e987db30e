package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
)

const (
	preamble     = "CP2"
	anyPartition = -1
	errorType    = 0
)

// ErrNotSent means that a request cannot have had any effect.
var ErrNotSent = errors.New("the connection is closed")

// Conn carries one request at a time, and is safe for concurrent use. Any
// failure but an [Error] closes it.
type Conn struct {
	socket net.Conn
	in     *bufio.Reader

	mu     sync.Mutex
	calls  int64
	broken bool
}

// NewConn takes over a socket on which nothing has been sent.
func NewConn(socket net.Conn) *Conn { return &Conn{socket: socket, in: bufio.NewReader(socket)} }

// Close also ends a call that is under way.
func (c *Conn) Close() { _ = c.socket.Close() }

// Call sends a request and returns its answer. The context must have a deadline.
func (c *Conn) Call(ctx context.Context, requestType int32, parameters *Writer) (*Reader, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken || ctx.Err() != nil {
		return nil, ErrNotSent
	}
	defer context.AfterFunc(ctx, c.Close)()

	answer, err := c.exchange(requestType, parameters)
	if _, answered := errors.AsType[*Error](err); err != nil && !answered {
		c.broken = true
		c.Close()
		return nil, Explain(ctx, err)
	}
	return answer, err
}

func (c *Conn) exchange(requestType int32, parameters *Writer) (*Reader, error) {
	var out []byte
	if c.calls++; c.calls == 1 {
		out = []byte(preamble)
	}
	var header Writer
	header.Int32(requestType)
	header.Int64(c.calls)
	header.Int32(anyPartition)
	first := frame{content: append(header.fixed, parameters.fixed...)}
	if _, err := c.socket.Write(append(out, encode(append([]frame{first}, parameters.frames...))...)); err != nil {
		return nil, err
	}

	frames, err := readMessage(c.in)
	if err != nil {
		return nil, err
	}
	answer := &Reader{fixed: frames[0].content, cursor: &cursor{frames: frames[1:]}}
	answerType, call, _ := answer.Int32(), answer.Int64(), answer.Byte()
	switch {
	case answer.Err() != nil, call != c.calls, answerType != errorType && answerType != requestType+1:
		return nil, errMalformed
	case answerType == errorType:
		return nil, readError(answer)
	default:
		return answer, nil
	}
}

// Explain words a failure of the network without the local port, which would
// make a lasting failure look new at each attempt.
func Explain(ctx context.Context, err error) error {
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("the member did not answer in time")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the member closed the connection")
	default:
		return err
	}
}
