// Package client sends one member the few management messages that Lockstep
// needs. The official Go client offers those only behind a build tag.
//
// Parameters are in the order of hazelcast-client-protocol's definitions.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/wire"
)

const (
	timeout = 10 * time.Second

	typeAuthenticate = 0x000100
	// clientType is Management Center's, the only one that a member serves while
	// it is still loading persisted data.
	clientType           = "MCJVM"
	protocolVersion      = "5.4.0"
	serializationVersion = 1
	singleMemberRouting  = 0

	authenticated     = 0
	credentialsFailed = 1
)

// ErrNotAuthenticated means that a member has rejected the cluster's name.
var ErrNotAuthenticated = errors.New("the member is not of this clusterName, or wants credentials")

// Client is a connection to one member. It is safe for concurrent use, and of
// no further use after any error but a [wire.Error].
type Client struct {
	// UUID and Version are the member's.
	UUID, Version string

	ip   string
	conn *wire.Conn

	mu          sync.Mutex
	description config.Description
	describedAt time.Time
}

// Dial connects to the member at an IP address. A nil security means no TLS.
func Dial(ctx context.Context, ip, clusterName string, security *tls.Config) (*Client, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if security != nil {
		dial = (&tls.Dialer{Config: security}).DialContext
	}
	socket, err := dial(ctx, "tcp", net.JoinHostPort(ip, strconv.Itoa(config.ClientPort)))
	if err != nil {
		return nil, wire.Explain(ctx, err)
	}
	c := &Client{ip: ip, conn: wire.NewConn(socket)}
	if err := c.authenticate(ctx, clusterName); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection.
func (c *Client) Close() { c.conn.Close() }

func (c *Client) authenticate(ctx context.Context, clusterName string) error {
	var status byte
	err := c.call(ctx, typeAuthenticate, func(w *wire.Writer) {
		w.Text(clusterName)
		w.Null() // User name.
		w.Null() // Password.
		w.UUID(uuid.New())
		w.Text(clientType)
		w.Byte(serializationVersion)
		w.Text(protocolVersion)
		w.Text("lockstep")
		w.Texts(nil) // Labels.
		w.Byte(singleMemberRouting)
		w.Bool(false) // Direct routing to CP leaders.
	}, func(r *wire.Reader) {
		status = r.Byte()
		r.Struct(func(*wire.Reader) {}) // Address.
		c.UUID, c.Version = r.UUID().String(), r.Text()
	})
	switch {
	case err != nil, status == authenticated:
		return err
	case status == credentialsFailed:
		return ErrNotAuthenticated
	default:
		return fmt.Errorf("the member refused the connection with status %d", status)
	}
}

// call sends a request and reads its answer. Either function may be nil.
func (c *Client) call(ctx context.Context, requestType int32, write func(*wire.Writer), read func(*wire.Reader)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var parameters wire.Writer
	if write != nil {
		write(&parameters)
	}
	answer, err := c.conn.Call(ctx, requestType, &parameters)
	if err != nil || read == nil {
		return err
	}
	read(answer)
	return answer.Err()
}

// IsRefusal reports whether err is the member's own answer.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*wire.Error](err)
	return ok
}
