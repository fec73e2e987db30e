package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	preamble     = "CP2"
	anyPartition = -1
	errorType    = 0
	pingType     = 0x000B00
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
	if err := c.send(requestType, parameters); err != nil {
		return nil, err
	}
	return c.receive(map[int64]int32{c.calls: requestType})
}

// Await is [Conn.Call] for a request that is answered only when something has happened, which may be
// never. Meanwhile it pings the member, and gives up if that is silent for an interval. It must be
// the connection's last use.
func (c *Conn) Await(ctx context.Context, requestType int32, parameters *Writer, interval time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer context.AfterFunc(ctx, c.Close)()

	err := c.send(requestType, parameters)
	awaited := c.calls
	open := map[int64]int32{awaited: requestType}
	for err == nil && open[awaited] != 0 {
		_ = c.socket.SetDeadline(time.Now().Add(interval)) // The read fails too, if this does.
		if _, err = c.in.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) && len(open) == 1 {
			_ = c.socket.SetDeadline(time.Now().Add(interval))
			err = c.send(pingType, &Writer{})
			open[c.calls] = pingType
		} else if err == nil {
			_, err = c.receive(open)
		}
	}
	return err
}

func (c *Conn) send(requestType int32, parameters *Writer) error {
	var out []byte
	if c.calls++; c.calls == 1 {
		out = []byte(preamble)
	}
	var header Writer
	header.Int32(requestType)
	header.Int64(c.calls)
	header.Int32(anyPartition)
	first := frame{content: append(header.fixed, parameters.fixed...)}
	_, err := c.socket.Write(append(out, encode(append([]frame{first}, parameters.frames...))...))
	return err
}

// receive reads the answer to one of the open requests, whose types it has by their numbers, and
// removes that request.
func (c *Conn) receive(open map[int64]int32) (*Reader, error) {
	frames, err := readMessage(c.in)
	if err != nil {
		return nil, err
	}
	answer := &Reader{fixed: frames[0].content, cursor: &cursor{frames: frames[1:]}}
	answerType, call, _ := answer.Int32(), answer.Int64(), answer.Byte()
	requestType, isOpen := open[call]
	delete(open, call)
	switch {
	case answer.Err() != nil, !isOpen, answerType != errorType && answerType != requestType+1:
		return nil, errMalformed
	case answerType == errorType:
		return nil, readError(answer)
	default:
		return answer, nil
	}
}

var errHungUp = errors.New("the member closed the connection")

// IsHangUp reports whether an error says that the member's end has closed the
// connection, as it does when the member stops.
func IsHangUp(err error) bool {
	causes := []error{errHungUp, io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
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
		return errHungUp
	default:
		return err
	}
}
